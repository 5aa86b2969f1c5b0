import { pinOf } from '../pins.ts';
import { isAvailable, type ListedModel } from './model-list.ts';

const SNAPSHOT = /(?<=[-@])(20\d\d-\d\d(-\d\d)?|\d{3,8})(?=$|-)/;
const GENERATION = /(?<=^|[-_:])v?\d+(\.\d+)*(?=$|[-_:])/g;

/** `claude-sonnet-4-5-20250929` is snapshot 20250929 of generation 4.5 of the line `claude-sonnet`. */
function partsOf(name: string): { line: string; generation: string; snapshot: string } {
  const undated = name.replace(SNAPSHOT, '');
  return {
    line: undated
      .replace(GENERATION, '')
      .split(/[-_:@]/)
      .filter(Boolean)
      .join('-'),
    generation: undated.match(GENERATION)?.join('.') ?? '',
    snapshot: SNAPSHOT.exec(name)?.[0].replaceAll('-', '') ?? '',
  };
}

const byNumber = new Intl.Collator('en', { numeric: true }).compare;

function byAge(a: ListedModel, b: ListedModel): number {
  const [first, second] = [partsOf(a.name), partsOf(b.name)];
  // A snapshot such as 0125 has no year, so the provider's creation time takes precedence over it.
  const listed = a.createdAt && b.createdAt ? a.createdAt - b.createdAt : 0;
  return byNumber(first.generation, second.generation) || listed || byNumber(first.snapshot, second.snapshot);
}

/**
 * The replacement that the provider names, or else the newest exact version of the same line, if that is newer. Never
 * one that retires as soon as this model, since moving to it would gain no time.
 */
export function newerVersion(model: ListedModel, list: ListedModel[], today: string): string | undefined {
  const outlasts = (other: ListedModel): boolean =>
    isAvailable(other, today) &&
    !other.deprecated &&
    (!other.retiresOn || (model.retiresOn !== undefined && other.retiresOn > model.retiresOn));
  const replacement = list.find(({ name }) => name === model.replacement);
  if (model.replacement && (!replacement || outlasts(replacement))) return model.replacement;

  const { line } = partsOf(model.name);
  const newer = list
    .filter(({ name }) => partsOf(name).line === line && pinOf(name).pin === 'pinned')
    .filter((other) => outlasts(other) && !model.aliases.includes(other.name) && byAge(other, model) > 0);
  return newer.sort(byAge).at(-1)?.name;
}

/**
 * Compares names without the prefixes and suffixes that routers and Bedrock add, since a reply may give the bare name.
 */
export function isSameModel(a: string, b: string): boolean {
  const bare = (name: string): string =>
    name
      .toLowerCase()
      .replace(/^.*\//, '')
      .replace(/^(?:[a-z]+\.)+([a-z].*?)(-v\d+(:\d+)?)?$/, '$1');
  return bare(a) === bare(b);
}
