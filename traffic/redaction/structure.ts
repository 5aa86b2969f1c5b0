import type { FieldRule } from './fields.ts';
import { decodeString, encodeString, type JsonNode, nextJson } from './json.ts';
import { type PatternRule, PLACEHOLDER } from './kinds.ts';
import { type Mask, redactProse } from './prose.ts';

/** Everything that decides what is replaced, and by what. */
export interface RedactionPolicy {
  rules: PatternRule[];
  keep: string[];
  fieldOf: (key: string) => FieldRule;
  mask: Mask;
}

const ONE_PLACEHOLDER = new RegExp(`^${PLACEHOLDER}$`);
const FULL_NAME = /^\p{Lu}[\p{L}'’.-]{0,30}(?: \p{Lu}[\p{L}'’.-]{0,30}){1,3}$/u;
const INTEGER = /^\d+$/;

/** Redacts a text that may be, or hold, JSON. */
export function redactText(text: string, policy: RedactionPolicy, field: FieldRule = {}, depth = 0): string {
  let redacted = '';
  let at = 0;
  for (let json = nextJson(text, 0, depth); json; json = nextJson(text, at, depth)) {
    if (json.start > at) redacted += redactProse(text.slice(at, json.start), policy.rules, policy.mask);
    redacted += redactNode(text, json, policy, field, depth);
    at = json.end;
  }
  return at < text.length ? redacted + redactProse(text.slice(at), policy.rules, policy.mask) : redacted;
}

function redactNode(text: string, node: JsonNode, policy: RedactionPolicy, field: FieldRule, depth: number): string {
  if (node.type === 'too_deep') return `"${policy.mask('nested', '')}"`;
  if (node.items) return redactItems(text, node, policy, field, depth + 1);
  const token = text.slice(node.start, node.end);
  const isString = node.type === 'string';
  // Skip true, false and null, which identify nobody, and fractions, where a pattern would find only false matches.
  if (!isString && !(field.kind ? /\d/ : INTEGER).test(token)) return token;
  const value = isString ? decodeString(token) : token;
  const redacted = redactScalar(value, policy, field, depth + 1);
  if (redacted === value) return token;
  return isString ? encodeString(token, redacted) : `"${redacted}"`;
}

function redactItems(text: string, node: JsonNode, policy: RedactionPolicy, parent: FieldRule, depth: number): string {
  const { items = [], type } = node;
  const isKey = (at: number): boolean => type === 'object' && at % 2 === 0;
  const forKeys: FieldRule = parent.role === 'kept' ? parent : {};
  // Keys can be personal too. Rules are looked up by the redacted key, so that a second pass gives the same result.
  const keys = items.map((item, at) => (isKey(at) ? redactNode(text, item, policy, forKeys, depth) : undefined));
  const fields = keys.map((key) => (key === undefined ? undefined : policy.fieldOf(decodeString(key))));
  const isPerson = parent.role === 'person' || parent.kind === 'address' || fields.some((field) => field?.contact);

  let redacted = '';
  let from = node.start;
  for (const [at, item] of items.entries()) {
    const own = fields[at - 1];
    const field = own ? inheritRule(parent, own, isPerson) : parent;
    const token = keys[at] ?? redactNode(text, item, policy, field, depth);
    redacted += text.slice(from, item.start) + token;
    from = item.end;
  }
  return redacted + text.slice(from, node.end);
}

function inheritRule(parent: FieldRule, own: FieldRule, isPerson: boolean): FieldRule {
  if (parent.role === 'kept') return parent;
  if (own.role === 'kept') return own;
  const isPart = own.role === 'name_part' && (parent.role === 'name' || isPerson);
  if (isPart || (own.role === 'name' && isPerson)) return { kind: 'name' };
  if (!parent.kind) return own;
  if (parent.shape) return own.kind || own.role ? own : parent;
  // A child's `shape` must not exempt a value that the parent's rule would have replaced.
  return own.kind && !own.shape ? own : parent;
}

function redactScalar(value: string, policy: RedactionPolicy, field: FieldRule, depth: number): string {
  const { role, shape } = field;
  if (role === 'kept') return value;
  if (role === 'id' && INTEGER.test(value)) {
    const ownRules = policy.rules.filter(({ own }) => own);
    return redactProse(value, ownRules, policy.mask);
  }
  const redacted = redactText(value, policy, field, depth);
  // If a pattern matched the whole value, keep that placeholder, so that it is the same as in free text.
  if (ONE_PLACEHOLDER.test(redacted)) return redacted;
  const kind = role === 'person' && FULL_NAME.test(value) ? 'name' : field.kind;
  if (!kind || policy.keep.includes(kind) || value.trim() === '' || shape?.test(value) === false) return redacted;
  return policy.mask(kind, value);
}
