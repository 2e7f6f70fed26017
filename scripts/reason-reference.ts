// The page of the causes, states, blockers and warnings, from the comments that stand with them in the source.
import ts from 'typescript';
import { code, prose, table } from './markdown.ts';
import { nodesIn, pathOf, program } from './source.ts';

/** Whose blockers the files under these paths raise. */
const COMMANDS = {
  'Any command': ['operation/', 'job/', 'history/'],
  'platform upgrade': ['platform/upgrade/'],
  migrate: ['migrate/', 'cozystack/', 'health/'],
  node: ['node/'],
  upgrade: ['upgrade/'],
  'extension repair': ['extension/repair/'],
  'linstor prepare': ['linstor/'],
};
const TAGS = ['blocker', 'warning'];

const cell = (text) => prose(text.replace(/\s+/g, ' ').trim().replace(/\.$/, ''));

/** The members of an array, an object or a union, each of which must have a comment. */
function membersOf(file, name) {
  const source = program.getSourceFile(pathOf(`src/lib/${file}`));
  const isSet = (node) =>
    ts.isArrayLiteralExpression(node) || ts.isObjectLiteralExpression(node) || ts.isUnionTypeNode(node);
  const [declaration] = nodesIn(source, (node) => node.name?.getText(source) === name);
  const [set] = nodesIn(declaration, isSet);
  let from = set.pos;
  return (set.elements ?? set.properties ?? set.types).map((member) => {
    const id = (member.name ?? member.literal ?? member).text;
    const comment = /\/\*\*([^]*)\*\//.exec(source.text.slice(from, member.getStart(source)))?.[1];
    if (!comment) throw new Error(`${id} in ${name} of ${file} needs a comment, which is its row in the reference`);
    from = member.end;
    return { id: code(id), text: cell(comment.replace(/\n\s*\*/g, '')), value: member.initializer?.text };
  });
}

function setTable(head, file, name) {
  const rows = membersOf(file, name).map(({ id, text, value }) => [id, text, value ? code(value) : '']);
  return table(
    head,
    rows.map((row) => row.slice(0, head.length)),
  );
}

/** Each `@blocker REASON when` and `@warning REASON when`, which must stand on code that raises it. */
function taggedIn(source) {
  const checker = program.getTypeChecker();
  return nodesIn(source, (node) => node.jsDoc).flatMap((node) =>
    node.jsDoc
      .flatMap(({ tags = [] }) => tags)
      .filter(({ tagName }) => TAGS.includes(tagName.text))
      .map(({ tagName: { text: kind }, comment }) => {
        const [, reason, when] = /^(\S+)\s+([^]*)/.exec(ts.getTextOfJSDocComment(comment));
        const isReason = (part) =>
          (ts.isStringLiteral(part) ? part.text : ts.isIdentifier(part) && checker.getTypeAtLocation(part).value) ===
          reason;
        if (!nodesIn(node, isReason).length)
          throw new Error(`${source.fileName} has "@${kind} ${reason}" on code that does not raise it`);
        return { file: source.fileName, kind, reason, when: cell(when) };
      }),
  );
}

function blockerSections() {
  const sources = program.getSourceFiles().filter(({ fileName }) => fileName.startsWith(pathOf('src/')));
  const tagged = sources.flatMap(taggedIn).map((one) => {
    const isRaisedBy = (paths) => paths.some((path) => one.file.startsWith(pathOf(`src/lib/${path}`)));
    const command = Object.keys(COMMANDS).find((name) => isRaisedBy(COMMANDS[name]));
    if (!command) throw new Error(`COMMANDS does not say whose blockers ${one.file} raises`);
    return { ...one, command };
  });
  return Object.keys(COMMANDS).flatMap((name) => [
    `### ${name}`,
    table(
      ['Reason', 'When'],
      tagged
        .filter(({ command }) => command === name)
        .sort((a, b) => `${a.kind} ${a.reason}`.localeCompare(`${b.kind} ${b.reason}`, 'en'))
        .map(({ kind, reason, when }) => [kind === 'warning' ? `*${code(reason)}*` : code(reason), when]),
    ),
  ]);
}

export function reasonReference() {
  return [
    '# Causes, states and blockers',
    '<!-- Written by `npm run docs` from comments in the source. Edit those, not this file. -->',
    'The words that a script can go by. [The checks](checks.md) have their own.',
    '## Causes',
    'What [`extension why`](extensions.md) names. An object that fits several has the first.',
    setTable(['Cause', 'Named'], 'health/causes/graph.ts', 'CAUSES'),
    '## States of an extension',
    'Every command takes the first that fits, but outside `extension`, `inconsistent` counts as healthy.',
    setTable(['State', 'Meaning'], 'health/state.ts', 'STATES'),
    '## States to repair',
    '[`extension repair`](extensions.md#repairs) takes the first that fits. One without a repair is refused, unless it is `healthy`.',
    setTable(['State', 'Meaning', 'Repair'], 'extension/repair/examine.ts', 'REPAIRS'),
    '## Findings of a Workload',
    setTable(['Finding', 'Meaning'], 'workloads/findings.ts', 'WorkloadFinding'),
    '## States of a node in an upgrade',
    setTable(['State', 'Meaning'], 'upgrade/progress.ts', 'NodeState'),
    '## Unsure failures of a diff',
    setTable(['`unsure`', 'When'], 'platform/diff/findings.ts', 'DOUBTS'),
    '## Blockers and warnings',
    'The main reasons of the commands that write; each comes with a message that says the rest. Warnings are in *italics*.',
    ...blockerSections(),
  ];
}
