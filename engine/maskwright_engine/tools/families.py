"""The families whose calls we can constrain, by the name of vLLM's structural tag for them.

Not here: `hy_v4` and `kimi_k3`, whose tags leave most values free, and `harmony`, which takes another
path through vLLM. docs/tools.md lists the `--tool-call-parser` names of each.
"""

JSON_FAMILIES = frozenset(
    {"deepseek_r1", "deepseek_v3_1", "hermes", "kimi", "llama", "longcat", "plamo3", "qwen_3"}
)
XML_FAMILIES = frozenset(
    {
        "deepseek_v3_2",
        "deepseek_v4",
        "deepseek_v4_1",
        "glm_4_7",
        "mimo",
        "minimax",
        "qwen_3_5",
        "qwen_3_coder",
    }
)
FAMILIES = JSON_FAMILIES | XML_FAMILIES
