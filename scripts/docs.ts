// Writes the generated reference pages: the commands from the manifest, the checks, the reasons and the JSON from the code.
import { readFileSync } from 'node:fs';
import { BIN, examplesOf, flagsOf, nameOf, placeholderOf, scriptOf, synopsisOf } from '../src/lib/cli/catalog.ts';
import { checkReference } from './check-reference.ts';
import { jsonReference } from './json-reference.ts';
import { fenced, prose, table, writePage } from './markdown.ts';
import { reasonReference } from './reason-reference.ts';

const manifest = JSON.parse(readFileSync(new URL('../oclif.manifest.json', import.meta.url), 'utf8'));
const commands = Object.values(manifest.commands);

const isCommon = ({ name }) => commands.every(({ flags }) => name in flags);

function flagTable(flags) {
  const rows = flags.map((flag) => {
    const long = [`--${flag.allowNo ? '[no-]' : ''}${flag.name}`, placeholderOf(flag)].filter(Boolean).join(' ');
    const notes = [
      prose(flag.summary),
      prose(flag.description),
      flag.required && 'Required.',
      flag.default !== undefined && `Default: \`${flag.default}\`.`,
      flag.env && `Also read from \`${flag.env}\`.`,
    ];
    return [`${flag.char ? `\`-${flag.char}\`, ` : ''}\`${long}\``, notes.filter(Boolean).join(' ')];
  });
  return table(['Flag', 'Meaning'], rows);
}

function commandSection(command) {
  const args = Object.values(command.args).map(({ name, description }) => [
    `\`${name.toUpperCase()}\``,
    prose(description),
  ]);
  return [
    `## ${nameOf(command)}`,
    prose(command.summary),
    fenced(`${BIN} ${nameOf(command)} ${synopsisOf(command)}`),
    prose(command.description),
    table(['Argument', 'Meaning'], args),
    flagTable(flagsOf([command]).filter((flag) => !flag.hidden && !isCommon(flag))),
    fenced(scriptOf(examplesOf(command))),
  ];
}

const overview = commands.map((command) => [
  `[\`${nameOf(command)}\`](#${nameOf(command).replace(' ', '-')})`,
  'dry-run' in command.flags ? 'yes' : 'no',
  prose(command.summary),
]);
const page = [
  '# Commands',
  '<!-- Written by `npm run docs` from oclif.manifest.json. Edit the commands, not this file. -->',
  table(['Command', 'Writes', 'Does'], overview),
  '## Flags of every command',
  flagTable(flagsOf(commands.slice(0, 1)).filter((flag) => !flag.hidden && isCommon(flag))),
  ...commands.flatMap(commandSection),
];
writePage('commands.md', page);
writePage('checks.md', checkReference());
writePage('reasons.md', reasonReference());
writePage('json.md', await jsonReference(commands));
