package io.quire.gateway.cli;

import io.quire.gateway.demo.DemoCommand;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.MapException;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code quire.jar}. */
@Command(
    name = "quire",
    description = "A MySQL sharding gateway with exact pages and counts.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Version.class,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:Success.",
      "1:Failure, or a check that found a fault.",
      "2:A mistake in the arguments."
    },
    subcommands = {
      DemoCommand.class,
      InitCommand.class,
      ServeCommand.class,
      CheckCommand.class,
      InstallCommand.class,
      RecountCommand.class,
      UninstallCommand.class
    })
public final class Quire {
  private final Map<String, String> environment;

  private Quire(Map<String, String> environment) {
    this.environment = environment;
  }

  public static void main(String[] arguments) {
    System.exit(run(System.getenv(), arguments));
  }

  /** Runs a command, whose map and URLs may name these variables, and gives its exit code. */
  public static int run(Map<String, String> environment, String... arguments) {
    // Hazelcast logs before it reads its configuration.
    System.setProperty("hazelcast.logging.type", "slf4j");
    return commandLine(environment).execute(arguments);
  }

  static CommandLine commandLine(Map<String, String> environment) {
    return new CommandLine(new Quire(environment)).setExecutionExceptionHandler(Quire::explain);
  }

  static Map<String, String> environmentOf(CommandSpec command) {
    return ((Quire) command.root().userObject()).environment;
  }

  /** Errors that were written for the user need no stack trace. */
  private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(failure instanceof MapException || failure instanceof SqlError)) {
      throw failure;
    }
    command.getErr().println("quire: " + failure.getMessage());
    return CommandLine.ExitCode.SOFTWARE;
  }
}
