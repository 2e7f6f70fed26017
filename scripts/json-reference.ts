// The page of each command's JSON, from the types of the results that the commands print.
import { format } from 'prettier';
import ts from 'typescript';
import { nameOf } from '../src/lib/cli/catalog.ts';
import { fenced } from './markdown.ts';
import { nodesIn, pathOf, program } from './source.ts';

const sourceOf = ({ id }) => pathOf(`src/commands/${id.replaceAll(':', '/')}.ts`);

/** The methods of the base commands whose first argument is printed. That of `perform` is an `Operation`. */
const PRINTERS = ['report', 'reportInPieces', 'conclude', 'perform'];
const SCALAR =
  ts.TypeFlags.StringLike |
  ts.TypeFlags.NumberLike |
  ts.TypeFlags.BooleanLike |
  ts.TypeFlags.BigIntLike |
  ts.TypeFlags.Null |
  ts.TypeFlags.Unknown;
/** Kubernetes' own objects and free-form values, whose fields are not the plugin's. */
const OPAQUE = { Json: 'unknown', JsonObject: 'object', KubeObject: 'object', Observed: 'object' };

/** Many types extend these, and are written as `Finding & { … }`. */
const BASES = ['Finding', 'CommonFields'];

function resultTypes(checker, source) {
  const printed = nodesIn(source, ts.isCallExpression).filter(
    ({ expression: callee }) =>
      ts.isPropertyAccessExpression(callee) &&
      callee.expression.kind === ts.SyntaxKind.ThisKeyword &&
      PRINTERS.includes(callee.name.text),
  );
  const types = new Set(
    printed.map((call) => {
      const given = checker.getTypeAtLocation(call.arguments[0]);
      if (call.expression.name.text !== 'perform') return given;
      return checker.getTypeOfSymbol(given.getProperty('result')).getCallSignatures()[0].getReturnType();
    }),
  );
  if (!types.size) throw new Error(`${source.fileName} prints no result through ${PRINTERS.join(', ')}`);
  return [...types];
}

/** Writes types as TypeScript. A named object type is written once, and referred to by its name. */
class Shapes {
  /** By name: its symbol, its text, and the names in that text. */
  named = new Map();

  constructor(checker) {
    this.checker = checker;
  }

  /** `uses` collects the names that the text refers to. */
  textOf(type, uses) {
    const { checker } = this;
    const symbol = type.aliasSymbol ?? type.symbol;
    if (Object.hasOwn(OPAQUE, symbol?.name)) return OPAQUE[symbol.name];
    if (type.isUnion() && !(type.aliasSymbol && type.types.length > 5)) return this.#union(type, uses);
    if (type.flags & SCALAR) return checker.typeToString(type);
    if (checker.isArrayLikeType(type)) {
      const item = type.getNumberIndexType();
      return item.flags & ts.TypeFlags.Never ? '[]' : `(${this.textOf(item, uses)})[]`;
    }
    const declaration = symbol?.declarations?.[0];
    const hasName = declaration && (ts.isInterfaceDeclaration(declaration) || ts.isTypeAliasDeclaration(declaration));
    if (!hasName || declaration.getSourceFile().isDeclarationFile) return this.fields(type, uses);

    if (!this.named.has(symbol.name)) {
      const entry = { symbol, uses: new Set() };
      this.named.set(symbol.name, entry);
      entry.text = this.fields(checker.getDeclaredTypeOfSymbol(symbol), entry.uses);
    } else if (this.named.get(symbol.name).symbol !== symbol) {
      throw new Error(`two types in results are named ${symbol.name}; rename one`);
    }
    uses.add(symbol.name);
    return symbol.name;
  }

  fields(type, uses) {
    const { checker } = this;
    if (type.isUnion()) return this.#union(type, uses);
    if (type.flags & ts.TypeFlags.TypeParameter) return this.textOf(type.getConstraint(), uses);
    if (type.getCallSignatures().length || !(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) {
      throw new Error(`a result holds ${checker.typeToString(type)}, which is not JSON`);
    }
    const base = this.#baseOf(type);
    const lines = type.getProperties().flatMap((field) => {
      const held = checker.getTypeOfSymbol(field);
      const inherited = base?.getProperty(field.name);
      const baseHolds = inherited && checker.getTypeOfSymbol(inherited);
      if (baseHolds && checker.isTypeAssignableTo(checker.getBaseConstraintOfType(baseHolds) ?? baseHolds, held))
        return [];
      const members = held.isUnion() ? held.types : [held];
      const absent = members.filter(({ flags }) => flags & ts.TypeFlags.Undefined);
      if (absent.length === members.length) return [];
      const comment = ts.displayPartsToString(field.getDocumentationComment(checker)).replace(/\s+/g, ' ');
      const name = `${JSON.stringify(field.name)}${absent.length ? '?' : ''}`;
      return [`${comment && `\n// ${comment}\n`}${name}: ${this.textOf(held, uses)};`];
    });
    const rest = type.getStringIndexType();
    if (rest) lines.push(`[key: string]: ${this.textOf(rest, uses)};`);
    const own = `{ ${lines.join(' ')} }`;
    return base ? [this.textOf(base, uses), ...(lines.length ? [own] : [])].join(' & ') : own;
  }

  /** The one of `BASES` that `type` takes fields from, and has all the fields of. */
  #baseOf(type) {
    return type
      .getProperties()
      .map((field) => field.declarations?.[0].parent)
      .filter((parent) => parent && ts.isInterfaceDeclaration(parent) && BASES.includes(parent.name.text))
      .map((parent) => this.checker.getTypeAtLocation(parent))
      .find((base) => base.symbol !== type.symbol && base.getProperties().every(({ name }) => type.getProperty(name)));
  }

  #union({ types }, uses) {
    const texts = types
      .filter(({ flags }) => !(flags & ts.TypeFlags.Undefined))
      .map((member) => this.textOf(member, uses));
    const both = texts.includes('true') && texts.includes('false');
    const members = new Set(texts.map((text) => (both && /^(true|false)$/.test(text) ? 'boolean' : text)));
    // The compiler's own order changes with whatever it met first.
    return [...members].sort((a, b) => (a === 'null') - (b === 'null') || a.localeCompare(b, 'en')).join(' | ');
  }

  /** `names`, and all that they refer to. */
  reachedFrom(names) {
    const reached = new Set(names);
    for (const name of reached) for (const next of this.named.get(name).uses) reached.add(next);
    return [...reached];
  }

  definitions(names) {
    return names.map((name) => `type ${name} = ${this.named.get(name).text};`);
  }
}

export async function jsonReference(commands) {
  const shapes = new Shapes(program.getTypeChecker());

  const results = commands.map((command) => {
    const uses = new Set();
    const types = resultTypes(shapes.checker, program.getSourceFile(sourceOf(command)));
    const texts = new Set(types.map((type) => shapes.fields(type, uses)));
    return { command, text: [...texts].join(' | '), names: shapes.reachedFrom(uses) };
  });
  const isShared = (name) =>
    new Set(results.filter(({ names }) => names.includes(name)).map(({ text }) => text)).size > 1;
  const code = async (statements) => {
    const style = { parser: 'typescript', printWidth: 110, singleQuote: true, objectWrap: 'collapse' };
    return fenced((await format(statements.join('\n'), style)).trim(), 'ts');
  };
  const sections = results.map(async ({ command, text, names }) => {
    const first = results.find((result) => result.text === text).command;
    const own = [`type Output = ${text};`, ...shapes.definitions(names.filter((name) => !isShared(name)))];
    return [`## ${nameOf(command)}`, first === command ? await code(own) : `As \`${nameOf(first)}\`.`];
  });
  return [
    '# JSON',
    '<!-- Written by `npm run docs` from the types of the results. Edit those, not this file. -->',
    'What each command prints with `-o json` or `-o yaml`, as a TypeScript type. A field with `?` may be left out. An object of the\ncluster is named `Kind namespace/name`, or `Kind name`. Types that several commands use are [at the end](#shared-types).',
    ...(await Promise.all(sections)).flat(),
    '## Shared types',
    await code(shapes.definitions([...shapes.named.keys()].filter(isShared).sort())),
  ];
}
