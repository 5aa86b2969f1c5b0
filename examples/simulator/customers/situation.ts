import { isDeepStrictEqual } from 'node:util';
import { contextMessage, type Message, parseToolCall, type ToolCall } from '../../../providers/message.ts';
import { pick, type Random } from '../random.ts';
import { type ProductListing, type ToolResult, writeListing } from '../records.ts';

/** One thing a customer says, with the state of the shop at that moment. The fields are a golden case's. */
export interface ScriptedTurn {
  text: string;
  context?: { id: string; text: string }[];
  tool_results?: { name: string; arguments?: object; result: ToolResult }[];
  reference?: string;
  checks?: { type: string; value: string; flags?: string }[];
}

export interface Situation {
  /** How many golden cases it gets. */
  cases: number;
  /** Its weight in live traffic, if not `cases`. Real customers follow up more often than the golden set does. */
  live?: number;
  turns(random: Random): ScriptedTurn[];
}

/** Picks one phrasing and fills in its {slots}. */
export function phrase(random: Random, phrasings: string[], slots: Record<string, string> = {}): string {
  return pick(random, phrasings).replace(/\{(\w+)\}/g, (slot, name: string) => slots[name] ?? slot);
}

export function retrieved(listings: ProductListing[]): ScriptedTurn['context'] {
  return listings.map((listing) => ({
    id: listing.name.toLowerCase().replaceAll(' ', '-'),
    text: writeListing(listing),
  }));
}

export function turnMessages({ text, context }: ScriptedTurn): Message[] {
  return [...(context ? [contextMessage(context)] : []), { role: 'user', content: text }];
}

export function runTool(turn: ScriptedTurn, call: ToolCall): Message {
  const asked = parseToolCall(call);
  const known = turn.tool_results?.find(
    (fixture) =>
      fixture.name === asked.name && (!fixture.arguments || isDeepStrictEqual(fixture.arguments, asked.arguments)),
  );
  return { role: 'tool', tool_call_id: call.id, content: JSON.stringify(known?.result ?? { error: 'Not found.' }) };
}
