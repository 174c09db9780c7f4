package io.quire.router.config;

import java.util.List;

/**
 * The certificate with which the gateway offers TLS to its clients.
 *
 * @param certificate the chain, as PEM text
 * @param key as PEM text
 * @param required whether clients without TLS are refused
 * @param line where the map declares it
 */
public record ClientTls(String certificate, String key, boolean required, SourceLocation line) {
  static ClientTls read(ConfigValue value) {
    Section tls = Section.of(value, List.of("cert", "key", "required"));
    ConfigValue certificate = tls.require("cert", "Name the certificate's PEM file.");
    ConfigValue key = tls.require("key", "Name the private key's PEM file.");
    return new ClientTls(
        PemFile.certificates(certificate.text(), certificate.line()),
        PemFile.key(key.text(), key.line()),
        tls.find("required").map(ConfigValue::flag).orElse(false),
        value.line());
  }

  @Override
  public String toString() {
    return line.toString();
  }
}
