// A lint rule that keeps imports pointing one way.
import { dirname, relative, resolve, sep } from 'node:path';

/** Lowest first. A file imports only from its own folder, and from those before it. */
const ORDER = [
  ['util', 'telemetry', 'temporal-config', 'notify'],
  ['providers', 'traffic', 'project', 'evals', 'rollout'],
  ['store', 'runtime', 'client', 'gateway', 'activities', 'workflows', 'worker', 'api'],
  ['format', 'web', 'examples', 'cli', 'bench', 'test'],
].flat();

/** These run in a sandbox, a browser or an app's request path. They import code only from here, and otherwise types. */
const CODE_FROM = {
  workflows: ['temporal-config', 'rollout'],
  format: ['util'],
  web: ['util', 'format'],
  client: ['util', 'providers', 'traffic'],
  gateway: ['util', 'telemetry', 'providers', 'traffic', 'store', 'runtime'],
};

const folderOf = (path) => relative(resolve(import.meta.dirname, '..'), path).split(sep)[0];

function create(context) {
  const from = folderOf(context.filename);
  const check = ({ source, importKind, exportKind }) => {
    if (!ORDER.includes(from) || !source?.value?.startsWith('.')) return;
    const to = folderOf(resolve(dirname(context.filename), source.value));
    const isCode = (importKind ?? exportKind) !== 'type';
    if (ORDER.indexOf(to) > ORDER.indexOf(from))
      context.report({ node: source, message: `${from}/ is below ${to}/, and may not import from it.` });
    else if (isCode && to !== from && CODE_FROM[from]?.includes(to) === false)
      context.report({ node: source, message: `${from}/ may import only types from ${to}/.` });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportNamedDeclaration: check,
    ExportAllDeclaration: check,
  };
}

export default { meta: { name: 'folders' }, rules: { 'import-order': { create } } };
