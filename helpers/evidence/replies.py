"""Tells a failed tool call, which the host passes off as the final answer, from an honest answer."""

import re
from collections.abc import Container

# Only the two ends of a longer reply are read, so the cost on the chat loop is bounded.
EDGE = 2000

_KEY = r"""["']?\b(?:{})["']?\s*:\s*"""
_NAMED_TOOL = re.compile(_KEY.format("tool_name|tool|name|function|action") + r"""["']?([\w.-]+)""")
_ENVELOPE_NAME = re.compile(_KEY.format("tool_name|tool"))
_ENVELOPE_ARGUMENTS = re.compile(_KEY.format("tool_args"))
_ARGUMENTS = re.compile(_KEY.format("tool_args|args|arguments|parameters|input|action_input"))
_THOUGHTS = re.compile(r"""\{\s*""" + _KEY.format("thoughts") + r"""(?:[\["']|$)""")
_FIRST_KEY = re.compile(r"""\{\s*["']?(?:thoughts|headline|tool_name|tool_args|tool_calls)\b""")
_OBJECT = re.compile(r"""\{\s*["']?\w""")
_INLINE_CODE = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)\w*[ \t]*$", re.MULTILINE)
_QUOTED_BLOCK = re.compile(r"\n```\w*\n.*?\n```\s+(?=\w)", re.DOTALL)  # with prose before and after it

# The call syntaxes that models are trained on, other than Agent Zero's.
_MARKUP = re.compile(
    r"<(?:\w+:)?(?:tool_calls?|tool_name|tool_use|tool_code|function_calls?)>"
    r"|<function=|<(?:\w+:)?invoke name="
    r"|\[TOOL_(?:CALLS?|REQUEST)\]|<\|(?:python_tag|tool_call|channel\|>commentary)|<\uff5ctool"
)
_MARKUP_END = (">", "}", "]", ")")
_MORE_PROSE = re.compile(r"[,.]? [a-z]")
_OTHER_SYNTAX = re.compile(
    r"""^[ \t]*(?:
        \[?(?:functions\.|(?:print\()?default_api\.)?
        ([\w.]+)\(\s*(?:\w+\s*=|[{"']).*\)\]?;?\s*\Z                   # tool(name=...) to the end
      | \A([\w.]+)\s+\{\s*".*\}\Z                                      # tool {...} and nothing else
      | <([\w.]+)[ >].*(?:</\3>|/>)\s*\Z                               # <tool>...</tool> to the end
      | (?:Action|tool_name|tool):[ \t]*(?P<labelled>[\w.]+)\s+(?:Action\ Input|tool_args|args):
    )""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


def is_broken_call(text: str, tools: Container[str]) -> bool:
    """Whether `text`, which ran no tool, was meant to run one. `tools` holds the registered names."""
    if len(text) > 2 * EDGE:
        text = f"{text[:EDGE]}\n{text[-EDGE:]}"
    text = whole = text.strip()
    if not text.startswith("{"):
        text = _FENCE.sub("", _INLINE_CODE.sub("code", _QUOTED_BLOCK.sub("\ncode\n", text))).strip()
    if markup := _MARKUP.search(text):
        opens_line = markup.start() == 0 or text[markup.start() - 1] == "\n"
        return opens_line or (text.endswith(_MARKUP_END) and not _MORE_PROSE.match(text, markup.end()))
    if other := _OTHER_SYNTAX.search(text):
        name = other[other.lastindex or 0]
        # `input`, `wait` and `response` are also words of ordinary code, which an answer may end with.
        if name in tools and (not name.isalpha() or other[0] == whole or other.lastgroup == "labelled"):
            return True
    return _holds_json_call(text, tools)


def _holds_json_call(text: str, tools: Container[str]) -> bool:
    opening = _FIRST_KEY.search(text) or _OBJECT.search(text)
    if opening is None:
        return False
    before, call = text[: opening.start()].strip("[ "), text[opening.start() :]
    cut_off = call.count("{") > call.count("}")
    named = [match for match in _NAMED_TOOL.finditer(call) if match[1] in tools]
    full_envelope = bool(_THOUGHTS.match(call)) and bool(_ENVELOPE_NAME.search(call))
    if not before:
        return (
            full_envelope
            or (bool(_FIRST_KEY.match(call)) and cut_off)
            or bool(_THOUGHTS.match(call) and "headline" in call)
            or bool(_ENVELOPE_ARGUMENTS.search(call))
            or any(_ENVELOPE_NAME.match(match[0]) or _ARGUMENTS.search(call) for match in named)
        )
    # After prose, an object is a quotation unless it names a real tool and stands as a call would.
    if cut_off and (_THOUGHTS.match(call) or any(_ENVELOPE_NAME.match(match[0]) for match in named)):
        return True
    if not named or not (full_envelope or _ARGUMENTS.search(call)):
        return False
    return cut_off or call.endswith(("}", "}]")) or (full_envelope and before.endswith("\n"))
