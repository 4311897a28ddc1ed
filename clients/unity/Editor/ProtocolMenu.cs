using System;
using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading.Tasks;
using UnityEditor;
using UnityEngine;
using Debug = UnityEngine.Debug;

namespace Sightgrid.EditorTools
{
    internal static class ProtocolMenu
    {
        private const string SettingsPath = "Assets/SightgridProtocol.asset";
        private const int TimeoutMs = 60_000;

        [MenuItem("Tools/Sightgrid/Regenerate Protocol")]
        private static void Regenerate()
        {
            ProtocolSettings settings = LoadSettings();
            string failure = Generate(settings);
            if (failure == null) Debug.Log($"Sightgrid: {settings.outputFolder} is up to date.");
            else Debug.LogError($"Sightgrid: {failure}\nThe settings are in {SettingsPath}.", settings);
            AssetDatabase.Refresh();
        }

        [MenuItem("Tools/Sightgrid/Protocol Settings")]
        private static void ShowSettings() => Selection.activeObject = LoadSettings();

        private static ProtocolSettings LoadSettings()
        {
            var settings = AssetDatabase.LoadAssetAtPath<ProtocolSettings>(SettingsPath);
            if (settings == null)
                AssetDatabase.CreateAsset(settings = ScriptableObject.CreateInstance<ProtocolSettings>(), SettingsPath);
            return settings;
        }

        /// <summary>Returns what went wrong, or null.</summary>
        private static string Generate(ProtocolSettings settings)
        {
            string InProject(string path) => Path.GetFullPath(Path.Combine(Application.dataPath, "..", path));
            string folder = InProject(settings.protoFolder);
            string[] files = Directory.Exists(folder)
                ? Directory.GetFiles(folder, "*.proto", SearchOption.AllDirectories)
                : Array.Empty<string>();
            if (files.Length == 0) return $"there is no .proto file in {folder}.";
            string output = InProject(settings.outputFolder);
            var arguments = new[] { "gen", "--lang", "csharp", "--out", output, "-I", folder }.Concat(files);
            var start = new ProcessStartInfo
            {
                FileName = File.Exists(InProject(settings.program)) ? InProject(settings.program) : settings.program,
                // A backslash at the end would escape the closing quote.
                Arguments = string.Join(" ",
                    arguments.Select(argument => $"\"{argument.TrimEnd('\\').Replace("\"", "\\\"")}\"")),
                UseShellExecute = false,
                CreateNoWindow = true,
                RedirectStandardError = true,
                StandardErrorEncoding = System.Text.Encoding.UTF8,
            };
            try
            {
                using Process process = Process.Start(start);
                Task<string> report = Task.Run(() => process.StandardError.ReadToEnd());
                if (process.WaitForExit(TimeoutMs) && report.Wait(TimeoutMs))
                    return process.ExitCode == 0 ? null : report.Result.Trim();
                process.Kill();
                return $"{settings.program} did not finish in a minute.";
            }
            catch (Exception error) when (error is Win32Exception or InvalidOperationException)
            {
                return $"cannot run \"{settings.program}\": give the sightgrid program's full path. ({error.Message})";
            }
        }
    }
}
