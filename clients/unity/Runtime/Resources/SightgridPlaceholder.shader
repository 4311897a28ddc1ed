// Grey, and lighter on top. Its one pass has no LightMode, so the built-in pipeline, URP and HDRP all draw it.
Shader "Hidden/Sightgrid/Placeholder"
{
    SubShader
    {
        // With depth priming, URP would hide an opaque object that has no depth pass.
        Tags { "Queue" = "Transparent" }

        Pass
        {
            CGPROGRAM
            #pragma vertex Vertex
            #pragma fragment Fragment
            #include "UnityCG.cginc"

            struct Shaded
            {
                float4 position : SV_POSITION;
                float shade : TEXCOORD0;
                UNITY_VERTEX_OUTPUT_STEREO
            };

            Shaded Vertex(appdata_base input)
            {
                Shaded output;
                UNITY_SETUP_INSTANCE_ID(input);
                UNITY_INITIALIZE_OUTPUT(Shaded, output);
                UNITY_INITIALIZE_VERTEX_OUTPUT_STEREO(output);
                output.position = UnityObjectToClipPos(input.vertex);
                output.shade = 0.55 + 0.35 * UnityObjectToWorldNormal(input.normal).y;
                return output;
            }

            float4 Fragment(Shaded input) : SV_Target
            {
                return float4(input.shade, input.shade, input.shade, 1);
            }
            ENDCG
        }
    }
}
