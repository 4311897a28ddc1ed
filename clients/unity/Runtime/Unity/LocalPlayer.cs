using UnityEngine;

namespace Sightgrid
{
    /// <summary>
    /// Sends this object's pose as the player's, and moves the object when the server moves the player.
    /// </summary>
    [AddComponentMenu("Sightgrid/Local Player"), DisallowMultipleComponent]
    [DefaultExecutionOrder(-50)]
    public sealed class LocalPlayer : MonoBehaviour
    {
        [Tooltip("Empty uses SightgridConnection.Main.")]
        public SightgridConnection connection;

        private SightgridConnection bound;
        private Entity avatar;
        private WorldPose agreed;
        private Vector3 position;
        private Quaternion rotation;

        private bool HasMoved => transform.position != position || !transform.rotation.Equals(rotation);

        // Not in OnEnable, which may come before another script's Awake has set the connection's options.
        private void Start() => Bind();

        private void OnDisable()
        {
            if (bound is null) return;
            bound.Client.Corrected -= OnCorrected;
            bound.Client.PoseWanted -= OnPoseWanted;
            if (bound.LocalPlayer == this) bound.LocalPlayer = null;
            bound = null;
            avatar = null;
        }

        private void LateUpdate()
        {
            Bind();
            if (bound == null || bound.Client.Avatar is not { } current) return;
            if (current != avatar) JumpTo(current);
            else if (HasMoved) SendPose();
            else if (!avatar.Pose.Equals(agreed)) Follow();
        }

        private void Bind()
        {
            // A reloaded scene's own connection is destroyed in favour of the one that was kept.
            SightgridConnection wanted = connection != null ? connection : SightgridConnection.Main;
            if (ReferenceEquals(wanted, bound)) return;
            OnDisable();
            if (wanted == null) return;
            bound = wanted;
            wanted.LocalPlayer = this;
            bound.Client.Corrected += OnCorrected;
            bound.Client.PoseWanted += OnPoseWanted;
        }

        private void OnPoseWanted()
        {
            // A handler of Joined or Corrected may emit before this object has gone where the server put it.
            if (bound.Client.Avatar == avatar && avatar?.Pose.Equals(agreed) == true && HasMoved) SendPose();
        }

        private void SendPose()
        {
            bound.Client.MoveTo(bound.axes.ToPose(transform.position, transform.rotation));
            Agree();
        }

        private void OnCorrected(Correction correction)
        {
            if (bound.Client.Avatar != null) JumpTo(bound.Client.Avatar);
        }

        private void JumpTo(Entity entity)
        {
            avatar = entity;
            Follow();
            // Else a CharacterController's next Move starts from where the object was.
            Physics.SyncTransforms();
        }

        private void Follow()
        {
            bound.axes.Place(transform, avatar.Pose);
            Agree();
        }

        private void Agree()
        {
            agreed = avatar.Pose;
            position = transform.position;
            rotation = transform.rotation;
        }
    }
}
