// A search finds the sentences that have all of its words, in any order and any case.

// Scripts that are written without spaces are searched by the character.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+|\S/gu;
const MEANINGFUL = /[\p{L}\p{N}?!]/u;

const folded = (text) => text.normalize("NFC").toLowerCase();

// Commas, stops and quotes count only in a search that has nothing else.
function searchWords(query) {
  const all = folded(query).match(WORD) ?? [], meaningful = all.filter((word) => MEANINGFUL.test(word));
  return meaningful.length ? meaningful : all;
}

function hasWords(sentence, wanted) {
  if (!wanted.length) return true;
  sentence.folded ??= folded(sentence.text);
  if (!wanted.every((word) => sentence.folded.includes(word))) return false;
  const own = sentence.folded.match(WORD);
  return wanted.every((word) => own.includes(word));
}

function addHighlighted(parent, text, wanted) {
  let done = 0;
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (!wanted.includes(folded(word))) continue;
    parent.append(text.slice(done, index));
    add(parent, "mark", "", word);
    done = index + word.length;
  }
  parent.append(text.slice(done));
}

// The commonest words of some sentences that hold a part of a word.
function wordsHolding(part, sentences) {
  const counts = new Map();
  for (const { text } of sentences) {
    for (const word of folded(text).match(WORD) ?? []) {
      if (word.includes(part)) counts.set(word, (counts.get(word) ?? 0) + 1);
    }
  }
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
}
