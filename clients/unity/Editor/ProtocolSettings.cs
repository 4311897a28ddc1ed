using UnityEngine;

namespace Sightgrid.EditorTools
{
    /// <summary>Paths are absolute, or start from the project's folder.</summary>
    internal sealed class ProtocolSettings : ScriptableObject
    {
        [Tooltip("The sightgrid program: a path, or a name on the editor's PATH.")]
        public string program = "sightgrid";

        [Tooltip("Every .proto file in this folder and below is generated.")]
        public string protoFolder = "Assets/Proto";

        public string outputFolder = "Assets/Protocol";
    }
}
