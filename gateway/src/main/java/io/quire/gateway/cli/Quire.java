package io.quire.gateway.cli;

import io.quire.gateway.demo.DemoCommand;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.MapException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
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
  private Quire() {}

  public static void main(String[] arguments) {
    // Hazelcast logs before it reads its configuration.
    System.setProperty("hazelcast.logging.type", "slf4j");
    System.exit(commandLine().execute(arguments));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Quire()).setExecutionExceptionHandler(Quire::explain);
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
