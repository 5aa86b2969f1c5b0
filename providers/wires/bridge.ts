// Lets an app that speaks Chat Completions use a model that must be called on Responses. The gateway and the evals both
// go through these functions, so what is tested is what is served.

export { bridgeReply, chatParameter } from './bridge-reply.ts';
export { bridgeRequest, uncarriedBy, uncarriedNames, uncarriedProblem } from './bridge-request.ts';
export { BridgeStream } from './bridge-stream.ts';
