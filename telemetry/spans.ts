import { type Attributes, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import type { ModelCall } from './calls.ts';
import { log } from './log.ts';

/** Exports a span for each call, following the GenAI conventions. The exporter reads its own environment variables. */
export function exportSpans(): { record(this: void, call: ModelCall): void; stop(): Promise<void> } {
  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'changeover' }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  const tracer = provider.getTracer('changeover');
  return {
    record(call) {
      const span = tracer.startSpan(`chat ${call.model}`, {
        kind: SpanKind.CLIENT,
        startTime: new Date(call.endedAt - call.ms),
        attributes: attributesOf(call),
      });
      if (call.error) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(new Date(call.endedAt));
    },
    stop: () => provider.shutdown().catch(() => log.warn('could not send the last spans')),
  };
}

function attributesOf(call: ModelCall): Attributes {
  return {
    'gen_ai.operation.name': 'chat',
    // The conventions want the name of the API, whichever provider serves it.
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': call.model,
    'gen_ai.response.model': call.answeredBy,
    'gen_ai.usage.input_tokens': call.usage?.input,
    'gen_ai.usage.output_tokens': call.usage?.output,
    'server.address': call.baseUrl && new URL(call.baseUrl).hostname,
    'error.type': call.error,
    'changeover.suite': call.suite,
    'changeover.rollout': call.rollout,
    'changeover.step': call.step,
    'changeover.arm': call.arm,
    'changeover.release': call.release,
    'changeover.assistant.model': call.assistant,
    'changeover.judge.model': call.judge,
    'changeover.judge.rubric_version': call.rubricVersion,
  };
}
