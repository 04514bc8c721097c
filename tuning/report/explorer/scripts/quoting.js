// One word of a command line, quoted for each shell as in execution/system.

function forSh(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

/** As the C runtime reads it: backslashes are doubled before a quotation mark. */
function forRuntime(word) {
  const escaped = word.replace(/(\\*)"/g, '$1$1\\"');
  return /[ \t]/.test(word) ? `"${escaped.replace(/\\+$/, "$&$&")}"` : escaped;
}

function forCmd(word) {
  if (/^[\p{L}\p{N}_.:/\\+@#-]+$/u.test(word)) return word;
  const hasControl = [...word].some((character) => character < " " && character !== "\t");
  if (!hasControl && !/["%]|\\$/.test(word)) return `"${word}"`;
  return forRuntime(word)
    .replace(/[\^"%!&|<>()\n]/g, "^$&")
    .replaceAll("\n", "\n\n");
}

export const QUOTING = { sh: forSh, cmd: forCmd };
