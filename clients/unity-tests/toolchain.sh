# Sourced by the scripts here: finds or installs the C# compilers, and wraps them.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
package=$root/clients/unity
scratch=$root/target/unity-tests
mkdir -p "$scratch"
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1

# need PACKAGE FOLDER CHECK: unless CHECK passes, installs PACKAGE from conda-forge and puts its FOLDER on PATH.
need() {
    local prefix=$scratch/$1
    "$3" && return
    PATH=$prefix/$2:$PATH
    (
        # Two scripts may start at once.
        flock 9
        "$3" && exit
        command -v micromamba >/dev/null || { echo "Put $1 on PATH, or micromamba to install it." >&2; exit 1; }
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1" >&2
    ) 9>"$scratch/install.lock"
    hash -r
}

has_mono() { command -v mono >/dev/null && command -v csc >/dev/null; }
has_dotnet() { [ -n "$(dotnet --list-sdks 2>/dev/null)" ]; }
has_openssl() { command -v openssl >/dev/null; }
need_mono() { need mono bin has_mono; }
need_dotnet() { need dotnet-sdk lib/dotnet has_dotnet; }

export csc_flags="-nologo -langversion:9.0 -warnaserror -optimize"

# compile_mono OUTPUT ARGUMENT...
compile_mono() { csc $csc_flags "-out:$1" "${@:2}"; }

# compile_dotnet OUTPUT ARGUMENT...: calls the SDK's compiler itself, which needs neither NuGet nor a build server.
compile_dotnet() {
    local sdk home references version
    sdk=$(dotnet --list-sdks | tail -n 1 | sed -E 's|(.*) \[(.*)\]|\2/\1|')
    home=${sdk%/sdk/*}
    references=$(printf '%s\n' "$home"/packs/Microsoft.NETCore.App.Ref/*/ref/net* | sort -V | tail -n 1)
    version=${references##*/net}
    printf '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "%s.0"}}}\n' "$version" \
        >"${1%.*}.runtimeconfig.json"
    references=("$references"/*.dll)
    dotnet "$sdk/Roslyn/bincore/csc.dll" $csc_flags -warn:9999 "${references[@]/#/-r:}" "-out:$1" "${@:2}"
}

# run_on_mono NAME ARGUMENT...: runs the program in the folder NAME, which is compiled with the core if either has changed.
run_on_mono() {
    local program=$scratch/$1.exe
    need_mono
    if [ ! -f "$program" ] || [ -n "$(find "$package/Runtime/Core" "$here/$1" -newer "$program")" ]; then
        compile_mono "$program.$$" -recurse:"$package/Runtime/Core/*.cs" "$here/$1"/*.cs >&2
        mv "$program.$$" "$program"
    fi
    exec mono "$program" "${@:2}"
}
