namespace Sightgrid
{
    /// <summary>What proves who a player is. A guest has none.</summary>
    public sealed class Credentials
    {
        private readonly Protocol.Login login;

        private Credentials(Protocol.Login login) => this.login = login;

        public static Credentials Password(string password, bool createAccount = false) =>
            new(new Protocol.Login { Password = password, CreateAccount = createAccount });

        /// <summary>Signed by the game's back end. The login's name is for a new account, and may be empty.</summary>
        public static Credentials Jwt(string jwt) => new(new Protocol.Login { Jwt = jwt });

        /// <summary>
        /// Carries on the session of a <see cref="Client.ResumePoint"/>. The login's name is ignored. It throws an
        /// <see cref="System.ArgumentException"/> for text that is not such a point.
        /// </summary>
        public static Credentials Resume(string point)
        {
            Protocol.ResumePoint parsed = ResumeText.Parse(point);
            return new(new Protocol.Login { Token = parsed.Token, Attempt = parsed.Attempt + 1 }) { Point = parsed };
        }

        /// <summary>The same proof for an account that now exists, so it does not ask to create one.</summary>
        public Credentials ForNextLogin()
        {
            Protocol.Login next = ToLogin();
            next.CreateAccount = false;
            return new Credentials(next);
        }

        /// <summary>Null unless these are from <see cref="Resume"/>.</summary>
        internal Protocol.ResumePoint Point { get; private set; }

        internal Protocol.Login ToLogin() => login.Clone();
    }

    /// <summary>Who has logged in.</summary>
    public sealed class Session
    {
        internal Session(Protocol.LoggedIn reply)
        {
            Name = reply.Name;
            PlayerId = reply.PlayerId;
            WasInZone = reply.InZone;
        }

        /// <summary>As the server trimmed it.</summary>
        public string Name { get; }

        /// <summary>The same in every session of an account. A guest's lasts for one session.</summary>
        public string PlayerId { get; }

        /// <summary>
        /// At the login the player's entity stood in <see cref="Client.Zone"/>, so a join returns to it.
        /// </summary>
        public bool WasInZone { get; }
    }
}
