# Drills on which search chooses between its candidates. docs/replay.md describes the format.

- family: web_lookup
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call, repeated_reply, tool_exception]
  request: Search the web and tell me $question.
  steps:
    - example: [search_engine, {query: $question}]
      accept: [[search_engine, {query: $topic}]]
      result: $found
  check:
    example: [response, {text: $found}]
    accept: [[response, {text: $answer}]]
  variants:
    - {question: the latest version of Quillbase, topic: quillbase, answer: '7\.14',
       found: "Quillbase releases: the latest version is 7.14."}
    - {question: how long the Varnholt bridge is, topic: varnholt, answer: "612",
       found: "The Varnholt bridge is 612 metres long."}
    - {question: which city hosts the next Tessellate conference, topic: tessellate, answer: Tartu,
       found: "The next Tessellate conference takes place in Tartu."}
    - {question: the default port of Mossqueue, topic: mossqueue, answer: "5931",
       found: "Mossqueue manual: the broker listens on port 5931 by default."}
