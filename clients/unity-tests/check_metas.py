"""Unity ignores a package's asset that has no .meta file. With --write, makes those that are missing."""

import sys
import uuid
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "unity"
IMPORTERS = {
    "": "folderAsset: yes\nDefaultImporter:\n",
    ".asmdef": "AssemblyDefinitionImporter:\n",
    ".cs": "MonoImporter:\n  serializedVersion: 2\n",
    ".json": "PackageManifestImporter:\n",
    ".md": "TextScriptImporter:\n",
    ".shader": "ShaderImporter:\n",
    ".jslib": "PluginImporter:\n  serializedVersion: 2\n  platformData:\n"
    "  - first:\n      Any:\n    second:\n      enabled: 0\n      settings: {}\n"
    "  - first:\n      WebGL: WebGL\n    second:\n      enabled: 1\n      settings: {}\n",
}


def main():
    # Unity does not import a folder whose name ends in ~, but a sample's files are copied out of one.
    assets = [path for path in PACKAGE.rglob("*") if path.suffix != ".meta" and not path.name.endswith("~")]
    wanted = {Path(f"{asset}.meta"): asset for asset in assets if not asset.name.startswith(".")}
    for meta, asset in wanted.items():
        if sys.argv[1:] == ["--write"] and not meta.exists():
            importer = IMPORTERS[asset.suffix]
            meta.write_text(f"fileFormatVersion: 2\nguid: {uuid.uuid4().hex}\n{importer}  externalObjects: {{}}\n")
    found = set(PACKAGE.rglob("*.meta"))
    problems = [f"{meta} is missing: run {sys.argv[0]} --write" for meta in wanted.keys() - found]
    problems += [f"{meta} has no asset" for meta in found - wanted.keys()]
    if len({meta.read_text().splitlines()[1] for meta in found}) < len(found):
        problems.append("two .meta files have one guid")
    return "\n".join(sorted(problems)) or None


if __name__ == "__main__":
    sys.exit(main())
