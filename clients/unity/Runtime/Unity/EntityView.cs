using System.Collections.Generic;
using UnityEngine;

namespace Sightgrid
{
    /// <summary>
    /// Tells the scripts on a spawned object which entity it shows. It is added to a prefab that has none.
    /// </summary>
    [AddComponentMenu("Sightgrid/Entity View"), DisallowMultipleComponent]
    public sealed class EntityView : MonoBehaviour
    {
        /// <summary>
        /// Set before OnEnable, and still set in OnDisable. Objects are reused, so read it each time.
        /// </summary>
        public Entity Entity { get; internal set; }

        /// <summary>The free objects of the same prefab.</summary>
        internal Stack<EntityView> Pool { get; set; }
    }
}
