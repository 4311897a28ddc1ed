using System;
using System.Linq;

namespace Sightgrid
{
    /// <summary>Writes and reads a resume point as every client does: the encoded message, in lower-case hex.</summary>
    internal static class ResumeText
    {
        internal static string Format(Protocol.ResumePoint point) =>
            BitConverter.ToString(point.ToByteArray()).Replace("-", "").ToLowerInvariant();

        /// <summary>The error does not repeat the text, which may hold a secret.</summary>
        internal static Protocol.ResumePoint Parse(string text)
        {
            if (text == null || text.Length % 2 != 0 || !text.All(Uri.IsHexDigit))
                throw Invalid("it is not pairs of hex digits");
            var bytes = new byte[text.Length / 2];
            for (int at = 0; at < bytes.Length; at++) bytes[at] = Convert.ToByte(text.Substring(2 * at, 2), 16);
            Protocol.ResumePoint point;
            try { point = Protocol.ResumePoint.Parse(bytes); }
            catch (FormatException error) { throw Invalid(error.Message); }
            if (point.Token.Length == 0) throw Invalid("it has no token");
            return point;
        }

        private static ArgumentException Invalid(string cause) =>
            new($"The text is not a Client.ResumePoint: {cause}.");
    }
}
