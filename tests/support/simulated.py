"""A simulated model that is sensitive to its prompts. It is no evidence about any real one.

It is the scripted policy, but does two things right only when its instructions ask for them: it
copies quotes exactly, and it names the findings behind each claim.
"""

import json
import re

from tests.support.policy import serve as serve_scripted

NAME = "openai/simulated-prompt-reader"


def serve(body):
    instructions, response = body["messages"][0]["content"], serve_scripted(body)
    message = response.body["choices"][0]["message"]
    if not re.search(r"quote.*(copied|exact|verbatim)", instructions):
        for call in message.get("tool_calls", ()):
            given = json.loads(call["function"]["arguments"])
            for finding in given.get("findings", ()):
                finding["quote"] = finding["quote"].replace(" is ", " comes to ")
            call["function"]["arguments"] = json.dumps(given)
    said = json.loads(message["content"] or "{}")
    if "claims" in said and "finding_ids" not in instructions:
        claims = [claim | {"finding_ids": []} for claim in said["claims"]]
        message["content"] = json.dumps(said | {"claims": claims})
    return response
