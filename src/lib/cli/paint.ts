import { Chalk } from 'chalk';
import { type Text, withoutControls } from '../report/text.ts';

const colours = new Chalk({ level: 1 });
const TONES = {
  good: colours.green,
  bad: colours.red,
  warn: colours.yellow,
  dim: colours.dim,
  strong: colours.bold,
  accent: colours.cyan,
};

export function paint(text: Text, colour: boolean): string {
  if (typeof text !== 'object') return withoutControls(String(text));
  if (!('tone' in text)) return text.map((part) => paint(part, colour)).join('');
  return colour ? TONES[text.tone](paint(text.text, colour)) : paint(text.text, colour);
}
