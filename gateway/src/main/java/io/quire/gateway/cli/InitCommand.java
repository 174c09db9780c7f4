package io.quire.gateway.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.control.discovery.Discovery;
import io.quire.router.config.GivenUrl;
import io.quire.router.config.MapException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "init",
    description =
        "Look at servers that are sharded by hand, and print a map for them. Changes nothing.")
final class InitCommand implements Callable<Integer> {
  @Parameters(
      arity = "1..*",
      paramLabel = "URL",
      description =
          "mysql://user:password@host:port for all of a server's databases, or with /database for one. Write the password as $${NAME}, in single quotes, to read it from the environment.")
  List<String> urls = new ArrayList<>();

  @Option(
      names = "--home",
      paramLabel = "URL",
      description = "The database that clients will see. The default is a guess.")
  @Nullable String home;

  @Spec @Nullable CommandSpec spec;

  @Override
  public Integer call() {
    CommandLine command = requireNonNull(spec).commandLine();
    List<GivenUrl> given =
        IntStream.range(0, urls.size())
            .mapToObj(i -> parse("URL " + (i + 1), urls.get(i)))
            .toList();
    GivenUrl givenHome = home == null ? null : parse("--home", home);
    if (givenHome != null && !givenHome.namesDatabase()) {
      throw new ParameterException(
          command, "--home: The URL names no database. End it with /database.");
    }
    return MapCommand.connected(
        connections -> {
          try {
            Optional<String> map =
                new Discovery(connections, command.getErr()::println).map(given, givenHome);
            if (map.isEmpty()) {
              command
                  .getErr()
                  .println(
                      "quire: No tables there are numbered like orders_0 and orders_1, or have one name in several databases. Check the URLs, and that the account has SELECT on the tables.");
              return 1;
            }
            // A map is UTF-8, whatever the terminal's encoding.
            System.out.writeBytes(map.get().getBytes(UTF_8));
            System.out.flush();
            return 0;
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private GivenUrl parse(String label, String text) {
    try {
      return GivenUrl.parse(label, text, Quire.environmentOf(requireNonNull(spec)));
    } catch (MapException wrong) {
      throw new ParameterException(requireNonNull(spec).commandLine(), wrong.getMessage());
    }
  }
}
