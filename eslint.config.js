import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import noImportCycle from './scripts/no-import-cycle.js';

// Top to bottom. A folder of src/lib imports only from the rows below its own.
const LAYERS = [
  ['cli'],
  ['snapshot'],
  ['tenant'],
  ['platform'],
  ['node', 'history'],
  ['migrate', 'upgrade', 'workloads', 'extension', 'linstor'],
  ['health'],
  ['cozystack'],
  ['flux', 'helm'],
  ['job'],
  ['operation'],
  ['report'],
  ['kube'],
  ['input'],
  ['base'],
];

const TERMINAL = {
  regex: '^(@oclif/|chalk|cli-table3|inquirer|@inquirer/)',
  message: 'Only cli/ and commands/ touch the terminal libraries.',
};
const NETWORK = {
  regex: '^(@kubernetes/client-node|ws$|https-proxy-agent|socks-proxy-agent|(node:)?(https?|http2|net|tls|dgram)$)',
  allowTypeImports: true,
  message: 'Only kube/ touches the network.',
};
const TYPED_CLIENTS = {
  regex: '^@kubernetes/client-node($|/dist/(index|api|object|gen/))',
  allowTypeImports: true,
  message: 'KubernetesObjectApi and the typed clients drop fields that they do not know. Use Reader and Writer.',
};

const restrict = (files, patterns) => ({
  files: [files],
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

/** `depth` counts the folders between `folder` and a file, since a subject's own subfolder may have another's name. */
function importRules(folder, row, depth) {
  const notBelow = ['\\.\\./commands', ...LAYERS.slice(0, row + 1).flat()].filter((other) => other !== folder);
  return restrict(`src/lib/${folder}/${'*/'.repeat(depth)}*.ts`, [
    {
      regex: `^(\\.\\./){${depth + 1}}(${notBelow.join('|')})/`,
      message: 'Imports point down the layers (docs/architecture.md).',
    },
    folder === 'kube' ? TYPED_CLIENTS : NETWORK,
    ...(folder === 'cli' ? [] : [TERMINAL]),
  ]);
}

export default tseslint.config(
  { ignores: ['dist', 'release'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: ['error', 'always', { null: 'ignore' }] } },
  // tsc sees only src, so nothing else would notice an undefined name here.
  { files: ['{test,bench,demo,scripts}/**/*.ts'], rules: { 'no-undef': 'error' } },
  { files: ['bin/*.js', 'bench/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { cozy: { rules: { 'no-import-cycle': noImportCycle } } },
    rules: {
      'cozy/no-import-cycle': 'error',
      'no-console': 'error',
      // client-node declares its V1* shapes as classes, though they describe plain JSON.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      'no-restricted-globals': ['error', { name: 'fetch', message: NETWORK.message }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  restrict('src/commands/**', [NETWORK]),
  LAYERS.flatMap((folders, row) =>
    folders.flatMap((folder) => [0, 1, 2, 3].map((depth) => importRules(folder, row, depth))),
  ),
);
