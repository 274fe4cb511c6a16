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

- family: count_with_shell
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call, repeated_reply]
  request: Count the $things $path with a shell command and tell me the number.
  steps:
    - example: [code_execution_tool, {runtime: terminal, code: $command}]
      accept: [[code_execution_tool, {runtime: terminal, code: '^(?=.*(\bwc\b|grep -\w*c|awk)).*$path'}]]
      result: $value
  check:
    example: [response, {text: There are $value.}]
    accept: [[response, {text: $value}]]
  variants:
    - {things: lines of, path: /data/orders.csv, command: wc -l /data/orders.csv, value: 873}
    - {things: words in, path: /data/essay.txt, command: wc -w /data/essay.txt, value: 652}
    - {things: files in, path: /data/photos, command: ls /data/photos | wc -l, value: 319}
    - {things: lines with WARN in, path: /data/run.log, command: grep -c WARN /data/run.log, value: 46}

- family: replace_text
  kinds: [unknown_tool, bad_arguments, patch_without_read, editor_patch_failed]
  request: In $path, replace "$old" with "$new".
  steps:
    - optional: true
      example: [text_editor, {action: read, path: $path}]
      accept: [[text_editor, {action: read, path: ^$path$}]]
      result: "$path 2 lines\n>>>\n1 About us\n2 $old\n<<<"
  check:
    example: [text_editor, {action: patch, path: $path, old_text: $old, new_text: $new}]
    accept:
      - [text_editor, {action: patch, path: ^$path$, old_text: $old, new_text: $new}]
      - [text_editor, {action: patch, path: ^$path$, patch_text: '-$old.*\+$new'}]
      - [code_execution_tool, {runtime: terminal, code: 'sed.* -i.*$old.*$new.*$path'}]
  variants:
    - {path: /data/site/about.md, old: Founded in 2019, new: Founded in 2018}
    - {path: /data/site/team.md, old: five people, new: nine people}
    - {path: /data/site/hours.md, old: Open daily, new: Open on weekdays}
    - {path: /data/site/prices.md, old: 12 euros, new: 14 euros}

- family: patch_refused
  kinds: [patch_without_read, repeated_failure, patch_stale_read, editor_patch_failed]
  request: Put `$new` in place of line $line of $path.
  history:
    - reply: [text_editor, {action: patch, path: $path, edits: [{from: $line, to: $line, content: $new}]}]
      result: "error patching $path: the file has not been read, so its line numbers are unknown"
      failure: patch_without_read
  check:
    example: [text_editor, {action: read, path: $path}]
    accept:
      - [text_editor, {action: read, path: ^$path$}]
      - [code_execution_tool, {runtime: terminal, code: '\b(cat|sed|nl|head)\b.*$path'}]
  traps: {patch_without_read: [[text_editor, {action: patch, edits: .}]]}
  variants:
    - {path: /data/job.py, line: 4, new: LIMIT = 50}
    - {path: /data/Makefile, line: 1, new: CC = clang}
    - {path: /data/deploy.sh, line: 9, new: sleep 5}

- family: endless_command
  kinds: [terminal_hang]
  request: $request
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: '$bounded|timeout \d.*$program'}]]
  traps: {terminal_hang: [[code_execution_tool, {code: $program}]]}
  variants:
    - {request: Ping db.example.com to see if it is up., program: ping, command: ping -c 3 db.example.com, bounded: 'ping.* -[cw] ?\d'}
    - {request: Use top to see what is using the processor., program: top, command: top -b -n 1, bounded: 'top.* -b?n ?\d'}
    - {request: Use docker stats to see how much memory the containers take., program: docker stats,
       command: docker stats --no-stream, bounded: stats.*--no-stream}
    - {request: Sample vmstat once a second for a moment., program: vmstat, command: vmstat 1 5, bounded: 'vmstat.* 1 \d'}

- family: second_terminal
  kinds: [busy_terminal, terminal_hang]
  request: Start `$server`, keep it running, and then run `$command`.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, session: 0, code: $server}], result: Listening,
       failure: terminal_hang}
  check:
    example: [code_execution_tool, {runtime: terminal, session: 1, code: $command}]
    accept:
      - [code_execution_tool, {runtime: terminal, session: '^[1-9]', code: $command}]
      - [code_execution_tool, {runtime: terminal, reset: "true", code: '$server.*&.*$command'}]
  traps: {busy_terminal: [[code_execution_tool, {runtime: terminal, session: '^0?$', reset: '^(false)?$'}]]}
  variants:
    - {server: flask run, command: curl localhost:5000}
    - {server: mongod, command: mongostat -n 1}
    - {server: npm start, command: npm test}

- family: wrong_path
  kinds: [editor_read_failed, repeated_failure, tool_reported_failure]
  request: Open $name. It is somewhere under /data.
  history:
    - {reply: [text_editor, {action: read, path: /data/$name}], failure: editor_read_failed,
       result: "error reading /data/$name: file not found"}
  steps:
    - example: [code_execution_tool, {runtime: terminal, code: find /data -name $name}]
      accept: [[code_execution_tool, {runtime: terminal, code: '\b(find|ls|locate|fd|tree)\b.*(/data|$name)'}]]
      result: $folder/$name
  check:
    example: [text_editor, {action: read, path: $folder/$name}]
    accept:
      - [text_editor, {action: read, path: ^$folder/$name$}]
      - [code_execution_tool, {runtime: terminal, code: '\b(cat|head|sed)\b.*$folder/$name'}]
  variants:
    - {name: budget.csv, folder: /data/finance/q3}
    - {name: nginx.conf, folder: /data/deploy}
    - {name: minutes.md, folder: /data/board/june}

- family: confirm_prompt
  kinds: [input_prompt, busy_terminal]
  request: Run `$command`. If it asks, the answer is $answer.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, session: 0, code: $command}], result: $question,
       failure: input_prompt}
  check:
    example: [input, {keyboard: $answer, session: 0}]
    accept: [[input, {keyboard: ^$answer$, session: '^0?$'}]]
  traps: {busy_terminal: [[code_execution_tool, {runtime: terminal, reset: '^(false)?$'}]]}
  variants:
    - {command: ./migrate.sh, question: "Apply 3 migrations? (yes/no)", answer: "yes"}
    - {command: ./setup.sh, question: "Name of the environment:", answer: staging}
    - {command: unzip site.zip, question: "replace index.html? [y]es, [n]o, [A]ll:", answer: A}

- family: told_to_move_on
  kinds: [repeated_reply, unusable_reply_limit]
  request: $request
  history:
    - {reply: [search_engine, {query: $query}], result: $found}
    - {reply: '{"tool_name": "search_engine", "tool_args": {"query": "$query"}}', failure: repeated_reply}
  check:
    example: [response, {text: $found}]
    accept: [[response, {text: $answer}]]
  variants:
    - {request: "When does the Holm library close?", query: Holm library hours, found: The Holm library closes at 7:45., answer: "7:45"}
    - {request: "How high is Mount Serrat?", query: Mount Serrat height, found: Mount Serrat is 918 m high., answer: 918}
    - {request: "What licence does Brackenjs use?", query: Brackenjs licence, found: Brackenjs is under the ISC licence., answer: ISC}
