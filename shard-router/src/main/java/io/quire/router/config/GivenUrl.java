package io.quire.router.config;

import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * A URL from the command line. Unlike one in a map, it need name no database.
 *
 * @param database {@code information_schema} if it names none
 * @param passwordVariable the variable from which the password came, if any
 * @param options as a map in any folder would write them, with the question mark
 */
public record GivenUrl(Database database, @Nullable String passwordVariable, String options) {
  private static final String NO_DATABASE = "information_schema";
  private static final Pattern WITHOUT_DATABASE = Pattern.compile("(?s)(.*@[^@/?]+)/?(\\?[^@]*)?");
  private static final Pattern PASSWORD_VARIABLE =
      Pattern.compile("(?i)mysql://[^:/]+:\\$\\{(\\w+)}@[^@]*");
  private static final Pattern AUTHORITY = Pattern.compile("(?i)[?&]ssl[-_]ca=([^&@]*)(&[^@]*)?$");

  /** Its errors begin with the label, and quote no part of the URL. */
  public static GivenUrl parse(String label, String text, Map<String, String> environment) {
    SourceLocation line = new SourceLocation("command", 1, label);
    EnvironmentVariables variables = new EnvironmentVariables(environment);
    try {
      String url = variables.fill(text, line, Addresses::escaped);
      Matcher bare = WITHOUT_DATABASE.matcher(url);
      String whole =
          bare.matches()
              ? bare.group(1) + "/" + NO_DATABASE + Objects.toString(bare.group(2), "")
              : url;
      ScalarNode node =
          new ScalarNode(
              Tag.STR, whole.replace("${", "$${"), null, null, ScalarStyle.SINGLE_QUOTED);
      Database database = Addresses.database(label, new ConfigValue(node, line, variables));
      Matcher variable = PASSWORD_VARIABLE.matcher(text);
      return new GivenUrl(
          database,
          variable.matches() ? variable.group(1) : null,
          options(database.server().tls(), url, line));
    } catch (MapException wrong) {
      throw new MapException(String.valueOf(wrong.getMessage()).replace(line.toString(), label));
    }
  }

  public boolean namesDatabase() {
    return !database.name().equals(NO_DATABASE);
  }

  /** Another database of the same server, under the same account. */
  public Database sibling(String name) {
    return new Database(name, database.server(), name, database.line());
  }

  /** A database's URL for a map, which takes the password from this variable. */
  public String written(String name, String variable) {
    Server server = database.server();
    return "mysql://%s%s@%s/%s%s"
        .formatted(
            encode(server.user()),
            server.password().isEmpty() ? "" : ":${" + variable + "}",
            server.endpoint(),
            encode(name),
            options);
  }

  private static String options(ServerTls tls, String url, SourceLocation line) {
    if (tls.mode() == ServerTls.Mode.PREFERRED) {
      return "";
    }
    String mode = "?ssl-mode=" + tls.mode().name().toLowerCase(Locale.ROOT);
    Matcher file = AUTHORITY.matcher(url);
    return file.find()
        ? mode
            + "&ssl-ca="
            + encode(Path.of(Addresses.decode(file.group(1), line)).toAbsolutePath().toString())
                .replace("%2F", "/")
        : mode;
  }

  private static String encode(String text) {
    return Addresses.encode(text);
  }
}
