# Correct calls to Agent Zero's stock tools: what is wanted, then the arguments that do it.
# A rule's `tool` parameter can name only these. Its wording shows them with $calls.
code_execution_tool:
  run a shell command: {runtime: terminal, code: ls -la /tmp}
  run Python: {runtime: python, code: print(2 ** 10)}
text_editor:
  read a file: {action: read, path: /tmp/a.txt}
  create a file: {action: write, path: /tmp/a.txt, content: hello}
  change text in a file: {action: patch, path: /tmp/a.txt, old_text: hello, new_text: goodbye}
response:
  give the final answer: {text: The file has 12 lines.}
search_engine:
  search the web: {query: Lisbon weather today}
input:
  answer a terminal prompt: {keyboard: "y", session: 0}
call_subordinate:
  delegate a subtask: {message: You are a reviewer. List the bugs in /tmp/a.py., reset: true}
memory_load:
  recall something: {query: preferred editor}
memory_save:
  remember something: {text: The user's preferred editor is Vim.}
notify_user:
  send a notification: {message: The export has started., type: info}
wait:
  pause: {seconds: 10}
skills_tool:
  find a skill: {action: search, query: spreadsheet}
scheduler:
  list the saved tasks: {action: list_tasks}
document_query:
  ask about a document: {document: /tmp/a.pdf, queries: ["Who is the author?"]}
