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
