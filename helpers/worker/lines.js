// Stands in for the one helper that DSPy's sandbox runner would download at every first start.
export async function* readLines(source) {
  let unfinished = "";
  for await (const text of source.readable.pipeThrough(new TextDecoderStream())) {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop();
    yield* lines;
  }
  if (unfinished) yield unfinished;
}
