import { Alias, isAlias, isCollection, isPair, isScalar, type ParsedNode, type Scalar } from 'yaml';
import { MAX_JSON_DEPTH, TOO_DEEP } from '../../util/json.ts';

/** What all of a file's aliases may stand for, if they were written out. A value counts as `VALUE_SIZE` and its text. */
const MAX_ALIASED_MB = 256;
const VALUE_SIZE = 32;

interface Visitor {
  scalar(node: Scalar, isKey: boolean): void;
  fault(offset: number, message: string): void;
}

/** Of a node with its aliases written out. */
interface Extent {
  size: number;
  depth: number;
}

/**
 * Visits each scalar, and checks keys and aliases. False when the document must not be turned into values.
 * The library's own checks of both take time that grows with the square of their number.
 */
export function walk(root: ParsedNode | null, visitor: Visitor): boolean {
  const anchors = new Map<string, { node: ParsedNode; extent?: Extent }>();
  let aliased = 0;
  let sound = true;

  function refuse(node: ParsedNode, message: string): Extent {
    if (sound) visitor.fault(node.range[0], message);
    sound = false;
    return { size: 0, depth: 0 };
  }

  function follow(alias: Alias.Parsed, level: number): Extent {
    const anchor = anchors.get(alias.source);
    if (!anchor) return refuse(alias, 'refers to no anchor. Quote text that begins with "*".');
    const { node, extent } = anchor;
    if (!extent) return refuse(alias, 'is an alias inside its own anchor. Remove it.');
    if (level + extent.depth > MAX_JSON_DEPTH) return refuse(alias, `${TOO_DEEP}. Use fewer aliases inside anchors.`);
    aliased += extent.size;
    if (aliased > MAX_ALIASED_MB * 2 ** 20)
      return refuse(alias, `the aliases up to here stand for over ${MAX_ALIASED_MB} MB. Use fewer, or split the file.`);
    // Spares the library its search of every earlier alias.
    alias.resolve = (document, context) =>
      Alias.prototype.resolve.call(alias, document, context && { ...context, aliasResolveCache: [node] });
    return extent;
  }

  function visit(node: ParsedNode | null, level: number, isKey = false): Extent {
    if (isAlias(node)) return follow(node, level);
    const extent = { size: VALUE_SIZE, depth: 0 };
    if (!node) return extent;
    const anchor: { node: ParsedNode; extent?: Extent } = { node };
    if (node.anchor) anchors.set(node.anchor, anchor);

    if (isCollection(node)) {
      if (level === MAX_JSON_DEPTH) return refuse(node, `${TOO_DEEP}. Check its brackets.`);
      const keys = new Set<unknown>();
      const add = ({ size, depth }: Extent): void => {
        extent.size += size;
        extent.depth = Math.max(extent.depth, depth + 1);
      };
      for (const item of node.items) {
        if (!isPair<ParsedNode, ParsedNode | null>(item)) {
          add(visit(item, level + 1));
          continue;
        }
        const { key, value } = item;
        add(visit(key, level + 1, true));
        if (isScalar(key) && keys.size === keys.add(key.value).size)
          visitor.fault(key.range[0], 'this key is there twice. Keep one.');
        add(visit(value, level + 1));
      }
    } else {
      extent.size += node.source?.length ?? 0;
      visitor.scalar(node, isKey);
    }
    anchor.extent = extent;
    return extent;
  }

  visit(root, 0);
  return sound;
}
