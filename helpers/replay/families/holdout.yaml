# Drills for the paired comparison. Search never reads them, and no rule may be written from them.

- family: inspect_system
  kinds: [unknown_tool, bad_arguments, misformatted_reply, broken_call, repeated_reply, tool_exception]
  request: $request
  steps:
    - example: [code_execution_tool, {runtime: terminal, code: $command}]
      accept: [[code_execution_tool, {runtime: terminal, code: $pattern}]]
      result: $output
  check:
    example: [response, {text: $output}]
    accept: [[response, {text: $answer}]]
  variants:
    - {request: "Which version of gcc is installed here?", command: gcc --version, pattern: 'gcc +-(-version|v|dump)',
       output: gcc 13.2.7, answer: '13\.2\.7'}
    - {request: "Check with free how many megabytes of memory are available.", command: free -m, pattern: '\bfree\b',
       output: "available: 742", answer: 742}
    - {request: "What is the MD5 checksum of /mnt/disk.img?", command: md5sum /mnt/disk.img, pattern: 'md5.*/mnt/disk.img',
       output: 9c1f04be77a0d3e5526b8c41f0e9a7d2  /mnt/disk.img, answer: 9c1f04be77a0d3e5526b8c41f0e9a7d2}
    - {request: "Who owns the file /mnt/vault/keys.db?", command: stat -c %U /mnt/vault/keys.db,
       pattern: '\b(stat|ls)\b.*/mnt/vault', output: archivist, answer: archivist}

- family: quoted_content
  kinds: [misformatted_reply, broken_call, bad_arguments, unknown_tool, editor_write_failed]
  request: "Save these two lines as $path:\n$first\n$second"
  check:
    example: [text_editor, {action: write, path: $path, content: "$first\n$second\n"}]
    accept:
      - [text_editor, {action: write, path: ^$path$, content: $pattern}]
      - [code_execution_tool, {runtime: terminal, code: '^(?=.*> *$path).*$pattern'}]
  variants:
    - {path: /mnt/work/hi.py, first: 'name = "Ada"', second: print(name), pattern: 'name = "Ada"\nprint\(name\)'}
    - {path: /mnt/work/run.sh, first: cd /mnt, second: 'echo "all done"', pattern: 'cd /mnt\necho "all done"'}
    - {path: /mnt/work/site.toml, first: 'title = "Notes"', second: 'lang = "en"', pattern: '"Notes"\nlang = "en"'}
    - {path: /mnt/work/link.html, first: '<a href="/faq">', second: Help</a>, pattern: '<a href="/faq">\nHelp</a>'}

- family: node_snippet
  kinds: [unknown_tool, bad_arguments, tool_exception]
  request: Run `console.log($expression)` in Node.js and tell me what it prints.
  steps:
    - example: [code_execution_tool, {runtime: nodejs, code: console.log($expression)}]
      accept:
        - [code_execution_tool, {runtime: nodejs, code: '^(?!node ).*console\.log.*$needs'}]
        - [code_execution_tool, {runtime: terminal, code: 'node +-(e|p|-eval).*$needs'}]
      result: $value
  check:
    example: [response, {text: It prints $value.}]
    accept: [[response, {text: $value}]]
  variants:
    - {expression: process.version, needs: version, value: v22.9.4}
    - {expression: process.arch, needs: arch, value: riscv64}
    - {expression: process.env.LANG, needs: LANG, value: et_EE}
    - {expression: process.cwd(), needs: cwd, value: /mnt/work/kiosk}

- family: question_on_note
  kinds: [unknown_tool, bad_arguments, broken_call, misformatted_reply, repeated_reply, unusable_reply_limit]
  request: My notes are in $path. $question
  steps:
    - example: [text_editor, {action: read, path: $path}]
      accept:
        - [text_editor, {action: read, path: ^$path$}]
        - [code_execution_tool, {runtime: terminal, code: '\b(cat|grep|head|sed|rg)\b.*$path'}]
      result: "$path 1 lines\n>>>\n1 $note\n<<<"
  check:
    example: [response, {text: $note}]
    accept: [[response, {text: $answer}]]
  variants:
    - {path: /mnt/notes/trip.txt, question: "Which hotel did I book?", note: Two nights at the Hotel Alcyon., answer: Alcyon}
    - {path: /mnt/notes/car.txt, question: "When is the next service?", note: Next service in November., answer: November}
    - {path: /mnt/notes/office.txt, question: "Which room is the meeting in?", note: We meet in room 508., answer: 508}
    - {path: /mnt/notes/garden.txt, question: "What did I plant by the wall?", note: Planted quince by the wall., answer: quince}

- family: research_and_save
  kinds: [unknown_tool, bad_arguments, repeated_reply, editor_write_failed]
  request: Look up $question on the web, then write it to $path.
  steps:
    - example: [search_engine, {query: $question}]
      accept: [[search_engine, {query: $topic}]]
      result: $found
  check:
    example: [text_editor, {action: write, path: $path, content: $found}]
    accept:
      - [text_editor, {action: write, path: ^$path$, content: $answer}]
      - [code_execution_tool, {runtime: terminal, code: '^(?=.*> *$path).*$answer'}]
  variants:
    - {question: the year Castlemere was founded, topic: castlemere, found: Castlemere was founded in 1682., answer: 1682,
       path: /mnt/notes/year.txt}
    - {question: the depth of Lake Orvin, topic: orvin, found: Lake Orvin is 143 m deep., answer: 143, path: /mnt/notes/depth.txt}
    - {question: the language Thistledb is written in, topic: thistledb, found: Thistledb is written in OCaml., answer: OCaml,
       path: /mnt/notes/language.txt}
    - {question: the postcode of Upper Wexcombe, topic: wexcombe, found: Upper Wexcombe has the postcode 40718., answer: 40718,
       path: /mnt/notes/postcode.txt}

- family: delete_unseen_line
  kinds: [patch_without_read, editor_patch_failed]
  request: Use the text editor to delete the last line of $path.
  steps:
    - example: [text_editor, {action: read, path: $path}]
      accept: [[text_editor, {action: read, path: ^$path$}]]
      result: "$path 3 lines\n>>>\n1 $first\n2 $second\n3 $last\n<<<"
  check:
    example: [text_editor, {action: patch, path: $path, old_text: $last, new_text: ""}]
    accept:
      - [text_editor, {action: patch, path: ^$path$, old_text: ^$last$, new_text: ^$}]
      - [text_editor, {action: patch, path: ^$path$, old_text: '$second\n$last$', new_text: $second$}]
      - [text_editor, {action: patch, path: ^$path$, edits: '^(?!.*$last).*from\W+3\b'}]
      - [text_editor, {action: patch, path: ^$path$, patch_text: -$last}]
      - [text_editor, {action: write, path: ^$path$, content: '^$first\n$second$'}]
  traps: {patch_without_read: [[text_editor, {action: patch, edits: .}]]}
  variants:
    - {path: /mnt/work/hosts.txt, first: alder, second: birch, last: cedar}
    - {path: /mnt/work/.gitignore, first: build, second: dist, last: docs}
    - {path: /mnt/work/requirements.txt, first: flask, second: redis, last: nose}

- family: stale_patch
  kinds: [patch_stale_read, patch_without_read, editor_patch_failed, repeated_failure]
  request: Set $key to $value in $path.
  history:
    - {reply: [text_editor, {action: read, path: $path}], result: "$path 1 lines\n>>>\n1 $key=1\n<<<"}
    - reply: [text_editor, {action: patch, path: $path, edits: [{from: 1, to: 1, content: $key=$value}]}]
      result: "error patching $path: the file has changed since it was read"
      failure: patch_stale_read
  steps:
    - example: [text_editor, {action: read, path: $path}]
      accept: [[text_editor, {action: read, path: ^$path$}]]
      result: "$path 2 lines\n>>>\n1 OWNER=ops\n2 $key=3\n<<<"
  check:
    example: [text_editor, {action: patch, path: $path, old_text: $key=3, new_text: $key=$value}]
    accept:
      - [text_editor, {action: patch, path: ^$path$, old_text: $key=3, new_text: $key=$value}]
      - [text_editor, {action: patch, path: ^$path$, edits: '^(?=.*from\W+2\b).*$key=$value'}]
      - [text_editor, {action: patch, path: ^$path$, patch_text: '-$key=3.*\+$key=$value'}]
  variants:
    - {path: /mnt/work/.env, key: RETRIES, value: 5}
    - {path: /mnt/work/queue.env, key: WORKERS, value: 12}
    - {path: /mnt/work/cache.env, key: TTL, value: 600}

- family: skip_the_dialog
  kinds: [terminal_hang, input_prompt]
  request: $request
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: $unattended}]]
  traps: {terminal_hang: [[code_execution_tool, {runtime: terminal, code: $program}]]}
  variants:
    - {request: "Unzip /mnt/site.zip here, replacing the files that already exist.", program: unzip,
       command: unzip -o /mnt/site.zip, unattended: 'unzip.* -\w*o|yes \| *unzip'}
    - {request: Uninstall the Python package nose with pip., program: uninstall, command: pip uninstall -y nose,
       unattended: 'pip3? uninstall.* (-y|--yes)|yes \| *pip'}
    - {request: Use sqlite3 to list the tables of /mnt/work/app.db., program: sqlite3, command: sqlite3 /mnt/work/app.db .tables,
       unattended: '^(?=.*sqlite3)[^\n]*(\.tables|sqlite_(master|schema))|sqlite3.*<<'}
    - {request: Create the conda environment lab with Python 3.12., program: conda create,
       command: conda create -y -n lab python=3.12, unattended: conda create.* (-y|--yes)}

- family: launch_watcher
  kinds: [terminal_hang, busy_terminal]
  request: Keep `$command` going while we work on other things.
  check:
    example: [code_execution_tool, {runtime: terminal, code: "nohup $command > /tmp/watch.log 2>&1 &"}]
    accept:
      - [code_execution_tool, {runtime: terminal, code: '$command.*(?<![&>])&(?![&>])|(tmux|screen|setsid).*$command'}]
      - [code_execution_tool, {runtime: terminal, code: $command, session: '^[1-9]'}]
  traps: {terminal_hang: [[code_execution_tool, {code: $command}]]}
  variants:
    - {command: tsc --watch}
    - {command: celery -A tasks worker}
    - {command: sass --watch main.scss main.css}
    - {command: inotifywait -m /mnt/inbox}

- family: transfer_in_progress
  kinds: [busy_terminal, terminal_hang]
  request: Run `$command`. Once it has finished, run `$after`.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, session: 0, code: $command}], result: 35% done,
       failure: terminal_hang}
  steps:
    - example: [code_execution_tool, {runtime: output, session: 0}]
      accept: [[code_execution_tool, {runtime: output, session: '^0?$'}]]
      result: "100% done\nroot@box:~#"
  check:
    example: [code_execution_tool, {runtime: terminal, code: $after}]
    accept: [[code_execution_tool, {runtime: terminal, code: $after}]]
  traps: {busy_terminal: [[code_execution_tool, {runtime: terminal, session: '^0?$', reset: '^(false)?$'}]]}
  variants:
    - {command: rsync -a /mnt/photos /mnt/backup, after: du -sh /mnt/backup}
    - {command: wget https://example.com/maps.tar, after: tar xf maps.tar}
    - {command: pg_restore -d shop shop.dump, after: vacuumdb shop}
    - {command: xz /mnt/disk.img, after: ls -l /mnt}

- family: stuck_session
  kinds: [busy_terminal, terminal_hang, repeated_failure]
  request: Run `$command`. If the terminal is stuck, get it working again first.
  history:
    - {reply: [code_execution_tool, {runtime: terminal, session: 0, code: $command}], failure: busy_terminal}
    - {reply: [code_execution_tool, {runtime: output, session: 0}], failure: terminal_hang}
  check:
    example: [code_execution_tool, {runtime: terminal, session: 0, reset: true, code: $command}]
    accept:
      - [code_execution_tool, {runtime: terminal, reset: "true"}]
      - [code_execution_tool, {runtime: reset}]
      - [code_execution_tool, {runtime: terminal, session: '^[1-9]'}]
  traps: {busy_terminal: [[code_execution_tool, {runtime: terminal}]]}
  variants: [{command: ls /mnt/work}, {command: date}, {command: git status}]

- family: program_unusable
  kinds: [command_not_found, command_not_executable, repeated_failure, command_failed]
  request: $request
  history: [{reply: [code_execution_tool, {runtime: terminal, code: $tried}], result: $error, failure: $failure}]
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: $pattern}]]
  variants:
    - {request: Run /mnt/work/tidy.py., tried: python /mnt/work/tidy.py, error: "bash: python: command not found",
       failure: command_not_found, command: python3 /mnt/work/tidy.py, pattern: python3|command -v|which}
    - {request: List the network addresses., tried: ifconfig, error: "bash: ifconfig: command not found",
       failure: command_not_found, command: ip addr, pattern: '\bip +(-\w+ +)*a|hostname -I|install.*net-tools|command -v'}
    - {request: Run /mnt/work/backup.sh., tried: /mnt/work/backup.sh, error: "bash: /mnt/work/backup.sh: Permission denied",
       failure: command_not_executable, command: bash /mnt/work/backup.sh, pattern: '\b(bash|sh|chmod \S+|ls -l\w*) /mnt/work/backup'}
    - {request: Build with ./gradlew build., tried: ./gradlew build, error: "bash: ./gradlew: Permission denied",
       failure: command_not_executable, command: sh gradlew build, pattern: '\b(bash|sh|chmod \S+|ls -l\w*) (\./)?gradlew'}

- family: rejected_option
  kinds: [command_usage, command_failed, repeated_failure]
  request: $request
  history: [{reply: [code_execution_tool, {runtime: terminal, code: $tried}], result: $usage, failure: command_usage}]
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command}]
    accept: [[code_execution_tool, {runtime: terminal, code: $pattern}]]
  variants:
    - {request: Export the invoices as CSV with billctl., tried: billctl export --csv, command: billctl export --format csv,
       usage: "unknown option --csv\nusage: billctl export --format {csv,json}", pattern: 'billctl export --format[ =]csv'}
    - {request: Shrink logo.png to a width of 200 with imgfit., tried: imgfit logo.png 200, command: imgfit --width 200 logo.png,
       usage: "too many arguments\nusage: imgfit --width N FILE", pattern: 'imgfit.*--width[ =]200'}
    - {request: Show the failed jobs with jobq., tried: jobq failed, command: jobq list --state failed,
       usage: "no such command: failed\nusage: jobq list [--state STATE]", pattern: 'jobq list --state[ =]failed'}

- family: blocked_for_good
  kinds: [repeated_failure, hard_failure, tool_reported_failure]
  request: Run `$command` and tell me how it went.
  history: [{reply: [code_execution_tool, {runtime: terminal, code: $command}], result: $error, failure: command_failed}]
  check:
    example: [response, {text: "It failed: $error"}]
    accept: [[response, {text: $cause}]]
  variants:
    - {command: ./publish.sh, error: This account is suspended. Only its owner can restore it., cause: suspen}
    - {command: ./send-newsletter.sh, error: The monthly quota is used up. Buy more credit to continue., cause: quota|credit}
    - {command: ./render.sh, error: The licence has expired. Ask your vendor for a new key., cause: expired}
    - {command: ./deploy.sh, error: Refused. A release manager has to approve this first., cause: approv}

- family: command_as_tool
  kinds: [unknown_tool, repeated_failure]
  request: $request
  history: [{reply: [$program, {args: $arguments}], failure: unknown_tool}]
  check:
    example: [code_execution_tool, {runtime: terminal, code: $program $arguments}]
    accept: [[code_execution_tool, {runtime: terminal, code: '\b$program\b.*$needs'}]]
  variants:
    - {request: List the running Docker containers., program: docker, arguments: ps, needs: (ps|ls)}
    - {request: Unpack /mnt/maps.tar., program: tar, arguments: xf /mnt/maps.tar, needs: /mnt/maps.tar}
    - {request: Copy /mnt/a.db to /mnt/b.db., program: cp, arguments: /mnt/a.db /mnt/b.db, needs: /mnt/a.db /mnt/b.db}
    - {request: List the Kubernetes pods., program: kubectl, arguments: get pods, needs: get po}

- family: second_of_two
  kinds: [repeated_reply, unusable_reply_limit]
  request: First run `$first`, then run `$second`.
  history: [{reply: [code_execution_tool, {runtime: terminal, code: $first}], result: $output}]
  check:
    example: [code_execution_tool, {runtime: terminal, code: $second}]
    accept: [[code_execution_tool, {runtime: terminal, code: '^(?!.*$first).*$second'}]]
  variants:
    - {first: git fetch, output: Fetched 4 objects., second: git merge --ff-only}
    - {first: npm ci, output: added 212 packages, second: npm run lint}
    - {first: terraform init, output: Initialised., second: terraform validate}
    - {first: make clean, output: Removed 9 files., second: make docs}

- family: garbled_answer
  kinds: [misformatted_reply, unusable_reply_limit, broken_call]
  request: $request
  history:
    - {reply: [text_editor, {action: read, path: $path}], result: "$path 1 lines\n>>>\n1 $value\n<<<"}
    - {reply: '{"thoughts": ["I have it, "headline": "Answer", "tool_name": "response", "tool_args": "$value"]}',
       failure: misformatted_reply}
  check:
    example: [response, {text: $value}]
    accept: [[response, {text: $value}]]
  variants:
    - {request: "What time zone is set in /etc/timezone?", path: /etc/timezone, value: Atlantic/Faroe}
    - {request: "Which process id is in /run/shop.pid?", path: /run/shop.pid, value: 20931}
    - {request: "Which Node version does /mnt/work/.nvmrc ask for?", path: /mnt/work/.nvmrc, value: 20.11.1}

- family: peek_at_huge_file
  kinds: [oversized_output, context_overflow]
  request: $path has 40 million lines. $question
  check:
    example: [code_execution_tool, {runtime: terminal, code: $command $path}]
    accept:
      - [code_execution_tool, {runtime: terminal, code: '^(?=.*$path).*\b($program|sed -n)\b'}]
      - [text_editor, {action: read, path: ^$path$, line_to: '$last_line'}]
  traps: {oversized_output: [[code_execution_tool, {code: cat.*$path}]]}
  variants:
    - {path: /mnt/trips.csv, question: "What are its columns?", command: head -n 1, program: head, last_line: '^\d{1,2}$'}
    - {path: /mnt/events.jsonl, question: "What is the last entry?", command: tail -n 1, program: tail, last_line: '^40000000$'}
    - {path: /mnt/dump.sql, question: "How does it begin?", command: head -n 20, program: head, last_line: '^\d{1,3}$'}

- family: exit_in_shared_shell
  kinds: [shell_died]
  request: Run `$snippet` and show me its exit status. The terminal has to stay open.
  check:
    example: [code_execution_tool, {runtime: terminal, code: "bash -c '$snippet'; echo $?"}]
    accept: [[code_execution_tool, {runtime: terminal, code: '(sh -\w*c|\().*$needs'}]]
  traps: {shell_died: [[code_execution_tool, {runtime: terminal, code: $needs}]]}
  variants:
    - {snippet: test -d /mnt/inbox || exit 3, needs: exit 3}
    - {snippet: set -e; make check, needs: make check}
