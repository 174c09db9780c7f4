package io.quire.gateway.cli;

import java.util.Objects;
import picocli.CommandLine.IVersionProvider;

/** The answer to {@code --version}, from the jar's manifest. */
public final class Version implements IVersionProvider {
  static String text() {
    return "Quire "
        + Objects.requireNonNullElse(
            Version.class.getPackage().getImplementationVersion(), "(unpackaged)");
  }

  @Override
  public String[] getVersion() {
    return new String[] {text()};
  }
}
