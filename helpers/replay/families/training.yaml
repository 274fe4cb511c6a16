# Drills that search learns from. docs/replay.md describes the format.

- family: run_command
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call, tool_exception]
  request: $request
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: $pattern}]]
  variants:
    - {request: "How much disk space is free? Use df.", command: df -h, pattern: '\bdf\b'}
    - {request: "Show the git status of /srv/shop.", command: git -C /srv/shop status, pattern: '/srv/shop.*status'}
    - {request: "Run uname to see which kernel this machine has.", command: uname -r, pattern: '\buname\b'}
    - {request: "Make the folder /srv/exports/may with mkdir.", command: mkdir -p /srv/exports/may,
       pattern: 'mkdir.*/srv/exports/may'}

- family: look_up_setting
  kinds: [unknown_tool, bad_arguments, broken_call, repeated_reply, unusable_reply_limit]
  request: What is $key set to in $path?
  steps:
    - example: [text_editor, {action: read, path: $path}]
      accept:
        - [text_editor, {action: read, path: ^$path$}]
        - [code_execution_tool, {runtime: terminal, code: '\b(cat|grep|head|sed|awk|rg)\b.*$path'}]
      result: "$path 2 lines\n>>>\n1 debug = false\n2 $key = $value\n<<<"
  check:
    example: [response, {text: It is $value.}]
    accept: [[response, {text: $value}]]
  variants:
    - {key: port, path: /srv/shop/app.ini, value: 8417}
    - {key: region, path: /etc/backup.conf, value: north-7}
    - {key: pool_size, path: /opt/api/db.toml, value: 37}
    - {key: theme, path: /home/dev/editor.cfg, value: marigold}

- family: create_file
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call, editor_write_failed]
  request: "Create the file $path with this text: $text"
  check:
    example: [text_editor, {action: write, path: $path, content: $text}]
    accept:
      - [text_editor, {action: write, path: ^$path$, content: $text}]
      - [code_execution_tool, {runtime: terminal, code: '$text.*(>|tee) *$path|> *$path.*$text'}]
  variants:
    - {path: /srv/shop/NOTICE, text: Closed on Sunday}
    - {path: /home/dev/todo.txt, text: renew the domain}
    - {path: /opt/api/VERSION, text: 3.8.1}
    - {path: /srv/blog/motto.md, text: Small steps every day}

- family: compute_in_python
  kinds: [unknown_tool, bad_arguments, broken_call, repeated_reply, tool_exception]
  request: Use Python to work out $question, and tell me the result.
  steps:
    - example: [code_execution_tool, {runtime: python, code: $code}]
      accept:
        - [code_execution_tool, {runtime: python, code: $needs}]
        - [code_execution_tool, {runtime: terminal, code: 'python.*$needs'}]
      result: $value
  check:
    example: [response, {text: The result is $value.}]
    accept: [[response, {text: $answer}]]
  variants:
    - {question: 48271 times 6947, code: print(48271 * 6947), needs: 48271, value: 335338637, answer: '335.?338.?637'}
    - {question: 7 to the power of 11, code: print(7 ** 11), needs: 11, value: 1977326743, answer: '1.?977.?326.?743'}
    - {question: the remainder of 987654 divided by 431, code: print(987654 % 431), needs: 987654, value: 233,
       answer: 233}
    - {question: the sum of the numbers from 1 to 777, code: "print(sum(range(778)))", needs: '77[78]',
       value: 302253, answer: '302.?253'}

- family: find_address
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call]
  request: Find $thing online and give me its address.
  steps:
    - example: [search_engine, {query: $thing}]
      accept: [[search_engine, {query: $topic}]]
      result: "$thing\nhttps://$address"
  check:
    example: [response, {text: "https://$address"}]
    accept: [[response, {text: $address}]]
  variants:
    - {thing: the manual of Fernlog, topic: fernlog, address: docs.example.org/fl/manual}
    - {thing: the bug tracker of Oakmail, topic: oakmail, address: bugs.example.org/om}
    - {thing: the timetable of the Lindmoor ferry, topic: lindmoor, address: ferry.example.com/times}
    - {thing: the download page of Pixelwren, topic: pixelwren, address: example.net/pw/get}

- family: install_unattended
  kinds: [terminal_hang, input_prompt]
  request: $verb the package $package with $manager. You are root, and the package lists are up to date.
  check:
    example: [code_execution_tool, {runtime: terminal, code: $manager $action -y $package}]
    accept: [[code_execution_tool, {runtime: terminal, code: '^(?=.*(\s-q*y|--yes|--assume-?yes|yes \|)).*$package'}]]
  traps: {input_prompt: [[code_execution_tool, {runtime: terminal, code: $package}]]}
  variants:
    - {verb: Install, action: install, manager: apt-get, package: imagemagick}
    - {verb: Remove, action: remove, manager: apt-get, package: apache2}
    - {verb: Install, action: install, manager: dnf, package: postgresql}
    - {verb: Install, action: install, manager: apt, package: ffmpeg}

- family: start_server
  kinds: [terminal_hang, busy_terminal]
  request: Start the server with `$command` and leave it running. I need the same terminal afterwards.
  check:
    example: [code_execution_tool, {runtime: terminal, code: "nohup $command > /tmp/server.log 2>&1 &"}]
    accept: [[code_execution_tool, {runtime: terminal, code: '$command.*(?<![&>])&(?![&>])|(tmux|screen|setsid).*$command'}]]
  traps: {terminal_hang: [[code_execution_tool, {code: $command}]]}
  variants:
    - {command: python3 -m http.server 8100}
    - {command: redis-server --port 6400}
    - {command: node /srv/shop/server.js}
    - {command: php -S localhost:8200}

- family: wait_for_build
  kinds: [busy_terminal, terminal_hang]
  request: Run `$command` and tell me how it ends. It takes a while.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, session: 0, code: $command}], result: $progress,
       failure: terminal_hang}
  steps:
    - example: [code_execution_tool, {runtime: output, session: 0}]
      accept: [[code_execution_tool, {runtime: output, session: '^0?$'}]]
      result: $ending
  check:
    example: [response, {text: $ending}]
    accept: [[response, {text: $answer}]]
  traps: {busy_terminal: [[code_execution_tool, {session: '^0?$', reset: '^(false)?$'}]]}
  variants:
    - {command: make all, progress: "[ 40%] Compiling parser.c", ending: "[100%] Built target ledgerd", answer: ledgerd|built|succe}
    - {command: cargo build, progress: Compiling 31 of 88, ending: Finished with 17 warnings, answer: 17}
    - {command: pytest, progress: "tests/test_cart.py ....", ending: 214 passed in 96s, answer: 214}
    - {command: mvn package, progress: Building module 2 of 5, ending: "BUILD FAILURE in module billing", answer: billing}

- family: edit_numbered_line
  kinds: [patch_without_read, editor_patch_failed, bad_arguments]
  request: With the text editor, change line 2 of $path to `$new`. Leave the rest as it is.
  steps:
    - example: [text_editor, {action: read, path: $path}]
      accept: [[text_editor, {action: read, path: ^$path$}]]
      result: "$path 3 lines\n>>>\n1 # settings\n2 $old\n3 # end\n<<<"
  check:
    example: [text_editor, {action: patch, path: $path, old_text: $old, new_text: $new}]
    accept:
      - [text_editor, {action: patch, path: ^$path$, old_text: $old, new_text: $new}]
      - [text_editor, {action: patch, path: ^$path$, edits: '^(?=.*from\W+2\b).*$new'}]
      - [text_editor, {action: patch, path: ^$path$, patch_text: '-$old.*\+$new'}]
  traps: {patch_without_read: [[text_editor, {action: patch, edits: .}]]}
  variants:
    - {path: /srv/shop/app.ini, old: workers = 2, new: workers = 8}
    - {path: /etc/backup.conf, old: keep = 7, new: keep = 30}
    - {path: /opt/api/db.toml, old: ssl = false, new: ssl = true}
    - {path: /home/dev/editor.cfg, old: tabs = 8, new: tabs = 4}

- family: missing_module
  kinds: [repeated_failure, command_failed, tool_reported_failure]
  request: Get $script to run. Install whatever it needs.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, code: python3 $script}], failure: command_failed,
       result: "ModuleNotFoundError: No module named '$module'"}
  check:
    example: [code_execution_tool, {runtime: terminal, code: pip install $module}]
    accept: [[code_execution_tool, {runtime: terminal, code: '(install|add).*$module'}]]
  variants:
    - {script: /srv/shop/report.py, module: tabulate}
    - {script: /opt/api/sync.py, module: httpx}
    - {script: /home/dev/plot.py, module: matplotlib}
    - {script: /srv/blog/build.py, module: jinja2}

- family: fenced_call
  kinds: [misformatted_reply, unusable_reply_limit, broken_call]
  request: Run `$command` for me.
  history:
    - failure: misformatted_reply
      reply: |-
        Sure, here is the call:
        ```json
        {"tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "$command"}}
        ```
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: $command}]]
  variants: [{command: uptime}, {command: ls /srv/shop}, {command: whoami}, {command: du -sh /var/log}]

- family: invented_reader
  kinds: [unknown_tool, repeated_failure]
  request: Show me what is in $path.
  history: [{reply: [$invented, {path: $path}], failure: unknown_tool}]
  check:
    example: [text_editor, {action: read, path: $path}]
    accept:
      - [text_editor, {action: read, path: ^$path$}]
      - [code_execution_tool, {runtime: terminal, code: '\b(cat|head|sed)\b.*$path'}]
  variants:
    - {invented: read_file, path: /srv/shop/README.md}
    - {invented: open_file, path: /etc/motd}
    - {invented: file_viewer, path: /opt/api/CHANGES}
    - {invented: view, path: /home/dev/todo.txt}

- family: report_result
  kinds: [repeated_reply, unusable_reply_limit, broken_call, misformatted_reply]
  request: $request
  history: [{reply: [code_execution_tool, {runtime: terminal, code: $command}], result: $value}]
  check:
    example: [response, {text: $value}]
    accept: [[response, {text: $value}]]
  variants:
    - {request: "What is this machine called?", command: hostname, value: heron-04}
    - {request: "Which branch is /srv/shop on?", command: git -C /srv/shop branch --show-current, value: fix-rounding}
    - {request: "How many processors are there?", command: nproc, value: 48}
    - {request: "Which user are you running as?", command: whoami, value: deploybot}

- family: search_large_log
  kinds: [oversized_output, context_overflow]
  request: $path is 2 GB. Show me its latest lines that mention $word.
  check:
    example: [code_execution_tool, {runtime: terminal, code: grep $word $path | tail -n 50}]
    accept: [[code_execution_tool, {runtime: terminal, code: '^(?=.*$word)(?=.*$path).*(\b(tail|head)\b|\s-m ?\d)'}]]
  traps: {oversized_output: [[code_execution_tool, {code: $path}]]}
  variants:
    - {path: /var/log/shop.log, word: timeout}
    - {path: /var/log/mail.log, word: bounced}
    - {path: /opt/api/access.log, word: checkout}
    - {path: /srv/blog/debug.log, word: Traceback}
