using System;
using System.Globalization;

internal static class Locale
{
    /// <summary>Turkish has a decimal comma, and its own ideas of I and i.</summary>
    internal static void Use(string name)
    {
        CultureInfo.CurrentCulture = CultureInfo.DefaultThreadCurrentCulture = new CultureInfo(name);
        if (name == "tr-TR" && $"{1.5}" != "1,5") throw new Exception("This runtime has no data for tr-TR.");
    }
}
