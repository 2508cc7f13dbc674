import type { WebhookClientConfig } from '#api/types';
import type { Field } from './field.ts';
import { checkPort } from './formats.ts';

/** How the apiserver reaches a webhook: by URL or by Service. */
export function checkClientConfig(config: Field<WebhookClientConfig>): void {
  if ((config.value.url === undefined) === (config.value.service === undefined)) {
    return config.missing('exactly one of url or service is required');
  }
  config.at('url').ifSet((url) => {
    if (!URL.canParse(url.value)) return url.invalid('url must be a valid URL, such as https://host[/path]');
    const { protocol, username, search, hash } = new URL(url.value);
    if (protocol !== 'https:') url.holding(protocol.slice(0, -1)).invalid("'https' is the only allowed URL scheme");
    if (username) url.holding(username).invalid('user information is not permitted in the URL');
    if (hash) url.holding(hash.slice(1)).invalid('fragments are not permitted in the URL');
    if (search) url.holding(search.slice(1)).invalid('query parameters are not permitted in the URL');
  });
  config.at('service').ifSet((service) => {
    service.at('name').required('service name is required');
    service.at('namespace').required('service namespace is required');
    checkPort(service.at('port'));
    service.at('path').must((path) => path === '' || path.startsWith('/'), "must start with a '/'");
  });
}
