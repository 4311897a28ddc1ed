using UnityEngine;

namespace Sightgrid
{
    /// <summary>Plain shapes for a game that has no art yet.</summary>
    public static class Placeholders
    {
        private static Material material;

        /// <summary>A primitive that every render pipeline can draw, in the editor and in a build.</summary>
        public static GameObject Create(PrimitiveType type)
        {
            // URP gives a primitive its material only in the editor. A build always has what is in Resources.
            if (material == null) material = new Material(Resources.Load<Shader>("SightgridPlaceholder"));
            GameObject shape = GameObject.CreatePrimitive(type);
            shape.GetComponent<MeshRenderer>().sharedMaterial = material;
            // Naming these types keeps a build from stripping what CreatePrimitive needs.
            _ = shape.GetComponent<MeshFilter>();
            _ = shape.GetComponent<SphereCollider>();
            _ = shape.GetComponent<CapsuleCollider>();
            _ = shape.GetComponent<BoxCollider>();
            _ = shape.GetComponent<MeshCollider>();
            return shape;
        }
    }
}
