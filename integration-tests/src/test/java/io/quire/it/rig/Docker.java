package io.quire.it.rig;

import com.github.dockerjava.api.model.PortBinding;
import java.time.Duration;
import java.util.UUID;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;

/** MySQL in a container, which Testcontainers removes when the JVM ends. */
final class Docker {
  private static final int PORT = 3306;

  private Docker() {}

  static boolean isChosen() {
    return Boolean.getBoolean("quire.docker");
  }

  static MySql start(String... options) {
    String password = UUID.randomUUID().toString();
    GenericContainer<?> container = new GenericContainer<>("mysql:8.4");
    container
        .withEnv("MYSQL_ROOT_PASSWORD", password)
        .withCommand(options)
        .withExposedPorts(PORT)
        .withCreateContainerCmdModifier(
            create ->
                create.getHostConfig().withPortBindings(PortBinding.parse("127.0.0.1::" + PORT)))
        .waitingFor(Wait.forLogMessage(".*ready for connections.*port: " + PORT + " .*\\s", 1))
        .withStartupTimeout(Duration.ofMinutes(5))
        .start();
    return new MySql(container.getMappedPort(PORT), "root", password);
  }
}
