import { CommandClient } from '../commands/client.js';
import { systemClock } from '../kube/clock.js';
import { withConnection, type ConnectionOptions } from './connection.js';

export function withClient<T>(options: ConnectionOptions, action: (commands: CommandClient) => Promise<T>): Promise<T> {
  return withConnection(options, ({ api, namespace }) => action(new CommandClient(api, namespace, systemClock)));
}
