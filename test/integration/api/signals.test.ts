import { randomBytes } from 'node:crypto';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { CHAT, messageAttributes } from '../../support/otlp.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const queueOf = async (suite: string) =>
  Object.fromEntries(
    (await plane.client.get('/api/review', { suite })).conversations.map(({ id, signals }) => [id, signals]),
  );

test('a signal finds its conversation by the trace of any turn, before or after it', async () => {
  const shop = await startSuiteGateway(plane);
  const [first, second, other] = [1, 2, 3].map(() => randomBytes(16).toString('hex'));
  const signal = (traceId: string, name: string) =>
    plane.client.post('/api/signals', { suite: shop.suite, signals: [{ trace: traceId, name }] });
  const turn = async (traceId: string, id: string, messages: object[]) =>
    (
      await shop.post({ messages }, { 'x-conversation-id': id, traceparent: `00-${traceId}-00f067aa0ba902b7-01` })
    ).text();

  await signal(second.toUpperCase(), 'hand_off');
  await turn(first, 'angry', userMessages('Hello'));
  await turn(second, 'angry', [
    ...userMessages('Hello'),
    { role: 'assistant', content: 'Right.' },
    ...userMessages('And?'),
  ]);
  await turn(other, 'content', userMessages('Hello'));
  await shop.stored();
  await signal(first, 'thumbs_down');
  await signal(first, 'thumbs_down');
  expect(await queueOf(shop.suite)).toEqual({ angry: ['hand_off', 'thumbs_down'] });
  await expect(signal('7', 'thumbs_down')).rejects.toThrow('32 hex digits');
});

test('an exporter sends signals as spans, span events and log records, before or after their conversation', async () => {
  const { suite, token } = await startSuiteGateway(plane);
  const to = (path: string) => ({
    url: `${plane.url}/v1/${path}`,
    headers: { authorization: `Bearer ${token}`, 'x-changeover-suite': suite },
  });
  const tracing = new NodeTracerProvider({
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter(to('traces')))],
  });
  const logging = new LoggerProvider({
    processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter(to('logs')) })],
  });
  onTestFinished(() => tracing.shutdown());
  onTestFinished(() => logging.shutdown());
  const [tracer, logger] = [tracing.getTracer('app'), logging.getLogger('app')];
  const flush = () => Promise.all([tracing.forceFlush(), logging.forceFlush()]);
  const content = Object.entries(messageAttributes('Where is it?', 'Late.')).map(([key, value]) => [
    key,
    JSON.stringify(value),
  ]);
  const call = tracer.startSpan('chat', {
    attributes: { ...CHAT, ...Object.fromEntries(content), 'session.id': 's1' },
  });
  const context = trace.setSpan(ROOT_CONTEXT, call);
  const named = (name: string, more = {}) => ({ 'changeover.signal': name, ...more });

  logger.emit({ context, attributes: named('thumbs_down') });
  tracer.startSpan('card', { attributes: named('card_edited', { 'session.id': 's1' }) }).end();
  await flush();
  expect(await queueOf(suite)).toEqual({});

  call.addEvent('handed over', named('hand_off')).end();
  await flush();
  tracer.startSpan('left', { attributes: named('abandoned') }, context).end();
  logger.emit({ attributes: named('card_rejected', { 'gen_ai.conversation.id': 's1' }) });
  await flush();
  expect(await queueOf(suite)).toEqual({
    s1: ['abandoned', 'card_edited', 'card_rejected', 'hand_off', 'thumbs_down'],
  });
});
