import type { Application } from '../../api/application.js';
import type { EngineTraits } from '../../rollout/engine.js';

/** Argo CD has no condition type for this, only the words with which its cluster cache gives up. */
const ARGO_UNREACHABLE = /failed to get (cluster|server) (info|version)|error synchronizing cache state/i;

const comparisonWasCutOff = ({ status }: Application): boolean =>
  status?.conditions?.some(({ type, message }) => type === 'ComparisonError' && ARGO_UNREACHABLE.test(message)) ??
  false;

/** An operation can fail before any comparison has set the condition. So its error counts until Argo CD has compared again. */
function operationWasCutOff({ status }: Application): boolean {
  const { message = '', finishedAt } = status?.operationState ?? {};
  if (!finishedAt || !message.startsWith('ComparisonError') || !ARGO_UNREACHABLE.test(message)) return false;
  return !status?.reconciledAt || Date.parse(status.reconciledAt) <= Date.parse(finishedAt);
}

export const ARGO_CD: EngineTraits = {
  healthLags: true,
  // A transient error, such as a restart of its repo server, fails an operation there.
  defaultRetry: { limit: 2 },
  // It puts the replies to its own patches into its cache, over whatever its watch has brought since.
  missesWrites: true,
  isUnreachable: (application) => comparisonWasCutOff(application) || operationWasCutOff(application),
};
