// The plugin's source as the compiler sees it, for the pages that are generated from it.
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

export const pathOf = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));

const { config } = ts.readConfigFile(pathOf('tsconfig.json'), ts.sys.readFile);
const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, pathOf(''));
export const program = ts.createProgram(fileNames, options);

/** All nodes below `root` that pass `test`, in the order of the text. */
export function nodesIn(root, test) {
  const found = [];
  const visit = (node) => {
    if (test(node)) found.push(node);
    ts.forEachChild(node, visit);
  };
  visit(root);
  return found;
}
