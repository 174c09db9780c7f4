package io.quire.router.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code host:port} and database URLs. A malformed URL can have its password anywhere, so no
 * message quotes any part of one.
 */
final class Addresses {
  private static final int MYSQL_PORT = 3306;
  private static final int MAX_PORT = 65_535;
  private static final Set<String> LOOPBACK = Set.of("localhost", "127.0.0.1", "::1");
  private static final String URL_FORM = "Write mysql://user:password@host:port/database.";
  private static final Pattern HOST_AND_PORT =
      Pattern.compile(
          "(?:\\[(?<ipv6>[0-9a-f.]*:[0-9a-f:.]*)]|(?<host>[\\w.-]+))(?::(?<port>[0-9]{1,9}))?");

  // java.net.URI would refuse a host with an underscore and a password with @, # or /. Here the
  // password runs to the last @.
  private static final Pattern URL =
      Pattern.compile(
          "(?i)mysql://(?<user>[^:/]+)(?::(?<password>.*))?@(?<server>[^@/]+)/(?<name>[^@/?#]+)"
              + "(?:\\?(?<options>[^@#]*))?");

  private Addresses() {}

  /** An address to listen on, where port 0 means any free port. */
  static Endpoint listener(ConfigValue value) {
    String text = value.text();
    if (!text.matches(".+:[0-9]+")) {
      throw value.refuse("This is not a host and a port.", "Write both, as in 127.0.0.1:3307.");
    }
    return endpoint(text, MYSQL_PORT, 0, value.line());
  }

  /** A leading variable holds the URL or its start. Any other is one part, and stays mere text. */
  static String urlText(ConfigValue value) {
    return value.text(Addresses::escaped);
  }

  static Database database(String label, ConfigValue value) {
    String text = urlText(value);
    SourceLocation line = value.line();
    Matcher url = URL.matcher(text);
    if (!url.matches()) {
      throw line.refuse(faultOf(text), URL_FORM);
    }
    Server server =
        new Server(
            endpoint(decode(url.group("server"), line), MYSQL_PORT, 1, line),
            decode(url.group("user"), line),
            decode(Objects.requireNonNullElse(url.group("password"), ""), line),
            ServerTls.of(options(url.group("options"), line), line));
    return new Database(
        label, server, ConfigValue.checkName(decode(url.group("name"), line), line), line);
  }

  /** A leading variable holds the URL or its start. Any other is one part, and stays mere text. */
  static String escaped(String before, String variable) {
    return before.isEmpty() ? variable : encode(variable);
  }

  /** Whether two may be one database, as far as their URLs tell. Some servers ignore case. */
  static boolean same(Database one, Database other) {
    Endpoint a = one.server().endpoint();
    Endpoint b = other.server().endpoint();
    return one.name().equalsIgnoreCase(other.name())
        && a.port() == b.port()
        && (a.host().equals(b.host())
            || (LOOPBACK.contains(a.host()) && LOOPBACK.contains(b.host())));
  }

  static Map<String, String> options(@Nullable String text, SourceLocation line) {
    Map<String, String> options = new HashMap<>();
    for (String option : text == null ? new String[0] : text.split("&", -1)) {
      String[] parts = option.split("=", 2);
      String name = parts[0].toLowerCase(Locale.ROOT).replace('_', '-');
      if (parts.length < 2
          || !Set.of(ServerTls.MODE, ServerTls.AUTHORITY).contains(name)
          || options.put(name, decode(parts[1], line)) != null) {
        throw line.refuse(
            "The URL has unknown or repeated options.",
            "It can have ssl-mode and ssl-ca, as in ?ssl-mode=verify_identity&ssl-ca=ca.pem.");
      }
    }
    return options;
  }

  private static String faultOf(String url) {
    if (!url.toLowerCase(Locale.ROOT).startsWith("mysql://")) {
      return "The URL does not start with mysql://.";
    }
    String afterAccount = url.substring(url.lastIndexOf('@') + 1);
    if (!url.contains("@")) {
      return "The URL names no user.";
    }
    return afterAccount.matches("[^/]*/?(\\?.*)?")
        ? "The URL names no database."
        : "The URL is malformed.";
  }

  static Endpoint endpoint(String text, int usualPort, int lowestPort, SourceLocation line) {
    Matcher address = HOST_AND_PORT.matcher(text.toLowerCase(Locale.ROOT));
    if (!address.matches()) {
      throw line.refuse(
          "The host or the port is malformed.", "Write them as in 127.0.0.1:3306 or [::1]:3306.");
    }
    String digits = address.group("port");
    int port = digits == null ? usualPort : Integer.parseInt(digits);
    if (port < lowestPort || port > MAX_PORT) {
      throw line.refuse("The port is out of range.", "Use " + lowestPort + " to " + MAX_PORT + ".");
    }
    return new Endpoint(
        Objects.requireNonNullElse(address.group("ipv6"), address.group("host")), port);
  }

  // The JDK's codec is for forms, where + is a space. In a URL it is a plus.
  static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  static String decode(String part, SourceLocation line) {
    try {
      return URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw line.refuse(
          "A % in the URL is not followed by two hexadecimal digits.",
          "Write a percent sign as %25.");
    }
  }
}
