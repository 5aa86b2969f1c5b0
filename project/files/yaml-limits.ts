import { type Alias, type Document, isAlias, isPair, isScalar, type ParsedNode, type Scalar } from 'yaml';
import { MAX_JSON_DEPTH, TOO_DEEP } from '../../util/json.ts';

/** The limit on what a file's aliases add up to when written out. Each value counts as `VALUE_BYTES` plus its text. */
const MAX_ALIASED_MB = 256;
const VALUE_BYTES = 32;

interface Visitor {
  onScalar: (node: Scalar.Parsed, isKey: boolean) => void;
  onProblem: (offset: number, message: string) => void;
}

/** A node, with its size and depth once its aliases are written out. */
interface Measured {
  node: ParsedNode;
  bytes: number;
  depth: number;
}

/**
 * Replaces each alias with the node that it refers to, reports duplicate keys, and visits each scalar once. Returns false
 * if the document is past a limit or has a bad alias. The library can check keys and resolve aliases itself, but takes
 * quadratic time for both.
 */
export function inlineAliases({ contents }: Document.Parsed, { onScalar, onProblem }: Visitor): boolean {
  const anchors = new Map<string, Measured | 'open'>();
  let aliasedBytes = 0;
  let valid = true;

  function refuse(node: ParsedNode, message: string): Measured {
    if (valid) onProblem(node.range[0], message);
    valid = false;
    return { node, bytes: 0, depth: 0 };
  }

  function resolve(alias: Alias.Parsed, level: number): Measured {
    const target = anchors.get(alias.source);
    if (!target) return refuse(alias, 'refers to no anchor. Quote text that begins with "*".');
    if (target === 'open') return refuse(alias, 'is an alias inside its own anchor. Remove it.');
    if (level + target.depth > MAX_JSON_DEPTH) return refuse(alias, `${TOO_DEEP}. Use fewer aliases inside anchors.`);
    aliasedBytes += target.bytes;
    if (aliasedBytes > MAX_ALIASED_MB * 2 ** 20)
      return refuse(alias, `the aliases up to here stand for over ${MAX_ALIASED_MB} MB. Use fewer, or split the file.`);
    return target;
  }

  function visit(node: ParsedNode, level: number, isKey = false): Measured {
    if (isAlias(node)) return resolve(node, level);
    if (!isScalar(node) && level === MAX_JSON_DEPTH) return refuse(node, `${TOO_DEEP}. Check its brackets.`);
    const measured = { node, bytes: VALUE_BYTES, depth: 0 };
    const visitChild = (child: ParsedNode, childIsKey = false): ParsedNode => {
      const inner = visit(child, level + 1, childIsKey);
      measured.bytes += inner.bytes;
      measured.depth = Math.max(measured.depth, inner.depth + 1);
      return inner.node;
    };

    if (node.anchor) anchors.set(node.anchor, 'open');
    if (isScalar(node)) {
      measured.bytes += node.source?.length ?? 0;
      onScalar(node, isKey);
    } else {
      const keys = new Set<unknown>();
      for (const [index, item] of node.items.entries()) {
        if (!isPair<ParsedNode, ParsedNode | null>(item)) {
          node.items[index] = visitChild(item);
          continue;
        }
        const { key, value } = item;
        item.key = visitChild(key, true);
        if (isScalar(key) && keys.has(key.value)) onProblem(key.range[0], 'this key is there twice. Keep one.');
        if (isScalar(key)) keys.add(key.value);
        item.value = value && visitChild(value);
      }
    }
    // A node inside this one may have taken the same anchor, and the later one wins.
    if (node.anchor && anchors.get(node.anchor) === 'open') anchors.set(node.anchor, measured);
    return measured;
  }

  if (contents) visit(contents, 0);
  return valid;
}
