#if UNITY_WEBGL && !UNITY_EDITOR
using System.Runtime.InteropServices;

namespace Sightgrid
{
    /// <summary>The functions of Sightgrid.jslib.</summary>
    internal static class Browser
    {
        [DllImport("__Internal")] internal static extern int SightgridOpen(string url, int limit);
        [DllImport("__Internal")] internal static extern int SightgridState(int id);
        [DllImport("__Internal")] internal static extern int SightgridSend(int id, byte[] bytes, int offset, int count);
        [DllImport("__Internal")] internal static extern int SightgridReceive(int id, byte[] buffer, int capacity);
        [DllImport("__Internal")] internal static extern void SightgridClose(int id);
    }
}
#endif
