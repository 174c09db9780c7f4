package io.quire.it.rig;

import io.quire.gateway.local.Installer;
import io.quire.gateway.local.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The {@code mysql} programs, PyMySQL and two ORMs, installed on first use if the machine lacks
 * them.
 */
public final class StockClients {
  private static final Installer INSTALLER = new Installer(System.getenv());
  private static final Path DEBIAN_PYTHON = Path.of("/usr/bin/python3");

  /** PyMySQL turns autocommit off, so all of these statements run in one transaction. */
  private static final String PYTHON_CLIENT =
      """
      import os, sys, pymysql
      port, user, database, *statements = sys.argv[1:]
      with pymysql.connect(host="127.0.0.1", port=int(port), user=user, database=database,
                           password=os.environ["MYSQL_PWD"]) as connection:
          connection.ping(reconnect=False)
          connection.select_db(database)
          with connection.cursor() as cursor:
              for statement in statements:
                  print(cursor.execute(statement), [c[0] for c in cursor.description or []])
                  for row in cursor.fetchall():
                      print(ascii(row))
          connection.commit()
      """;

  private StockClients() {}

  public static Program.Outcome mysql(MySql server, String database, List<String> statements) {
    return mysqlWith(
        server, "--database=" + database, "--table", "--execute=" + String.join(";\n", statements));
  }

  public static Program.Outcome mysqlWith(MySql server, String... options) {
    return Program.run("mysql", command(mysqlProgram(), server, options), password(server));
  }

  /** Runs {@code mysql database < script}. */
  public static Program.Outcome source(
      MySql server, String database, Path script, String... options) {
    List<String> command =
        new ArrayList<>(List.of("sh", "-c", "exec \"$@\" < \"$0\"", script.toString()));
    command.addAll(command(mysqlProgram(), server, options));
    command.add(database);
    return Program.run("mysql", command, password(server));
  }

  /** Runs the {@code mysqldump} that came with the {@code mysql} program. */
  public static Program.Outcome mysqldump(MySql server, String... options) {
    Path program = mysqlProgram().resolveSibling("mysqldump");
    return Program.run("mysqldump", command(program, server, options), password(server));
  }

  private static List<String> command(Path program, MySql server, String... options) {
    List<String> command =
        new ArrayList<>(
            List.of(
                program.toString(),
                "--no-defaults",
                "--host=127.0.0.1",
                "--port=" + server.port(),
                "--user=" + server.user()));
    command.addAll(List.of(options));
    return command;
  }

  private static Map<String, String> password(MySql server) {
    return Map.of("MYSQL_PWD", server.password());
  }

  public static Program.Outcome pyMySql(MySql server, String database, List<String> statements) {
    List<String> command = new ArrayList<>(List.of(python().toString(), "-c", PYTHON_CLIENT));
    command.addAll(List.of(Integer.toString(server.port()), server.user(), database));
    command.addAll(statements);
    return Program.run("pymysql", command, password(server));
  }

  /** Runs a Python script that may import Django and PyMySQL. See {@link #script}. */
  public static Program.Outcome django(MySql server, String database, Path script) {
    List<String> probe =
        List.of(DEBIAN_PYTHON.toString(), "-c", "import django, pymysql, cryptography");
    boolean installed =
        Files.isExecutable(DEBIAN_PYTHON) && Program.run("python", probe, Map.of()).status() == 0;
    if (!installed
        && !INSTALLER.fromDebian("python3-django", "python3-pymysql", "python3-cryptography")) {
      throw missing("python3-django python3-pymysql python3-cryptography");
    }
    return script(DEBIAN_PYTHON, script, server, database, Map.of());
  }

  /** Runs a Node.js script that may require Sequelize. See {@link #script}. */
  public static Program.Outcome sequelize(MySql server, String database, Path script) {
    if (INSTALLER.onPath("npm").isEmpty() && !INSTALLER.fromDebian("nodejs", "npm")) {
      throw missing("nodejs npm");
    }
    Path folder = INSTALLER.cache().resolve("sequelize");
    // npm writes this file last.
    if (!Files.exists(folder.resolve("package-lock.json"))) {
      Program.Outcome npm =
          Program.run(
              "npm",
              List.of(
                  "npm",
                  "install",
                  "--ignore-scripts",
                  "--no-audit",
                  "--prefix",
                  folder.toString(),
                  "sequelize@6.37.8",
                  "mysql2@3.27.0"),
              Map.of());
      if (npm.status() != 0) {
        throw new AssertionError("Could not install Sequelize: " + npm.err());
      }
    }
    Map<String, String> modules = Map.of("NODE_PATH", folder.resolve("node_modules").toString());
    return script(INSTALLER.onPath("node").orElseThrow(), script, server, database, modules);
  }

  /** The script is given the port, user and database, and finds the password in MYSQL_PWD. */
  private static Program.Outcome script(
      Path interpreter, Path script, MySql server, String database, Map<String, String> more) {
    Map<String, String> environment = new HashMap<>(more);
    environment.putAll(password(server));
    return Program.run(
        interpreter.getFileName().toString(),
        List.of(
            interpreter.toString(),
            script.toString(),
            Integer.toString(server.port()),
            server.user(),
            database),
        environment);
  }

  private static Path mysqlProgram() {
    return Programs.ofThisProcess()
        .client()
        .or(
            () ->
                INSTALLER
                    .fromCondaForge("mysql-client-8.4", "mysql-client=8.4")
                    .map(bin -> bin.resolve("mysql")))
        .or(
            () ->
                INSTALLER.fromDebian("mariadb-client")
                    ? INSTALLER.onPath("mariadb")
                    : Optional.empty())
        .orElseThrow(() -> missing("mariadb-client"));
  }

  private static Path python() {
    return INSTALLER
        .onPath("python3")
        .filter(StockClients::hasPyMySql)
        .or(() -> Optional.of(DEBIAN_PYTHON).filter(StockClients::hasPyMySql))
        .or(
            () ->
                INSTALLER
                    .fromCondaForge("pymysql", "pymysql", "cryptography")
                    .map(bin -> bin.resolve("python")))
        .or(
            () ->
                INSTALLER.fromDebian("python3-pymysql", "python3-cryptography")
                    ? Optional.of(DEBIAN_PYTHON)
                    : Optional.empty())
        .orElseThrow(() -> missing("python3-pymysql python3-cryptography"));
  }

  /** Without TLS, PyMySQL needs {@code cryptography} for MySQL's default way of logging in. */
  private static boolean hasPyMySql(Path python) {
    List<String> command = List.of(python.toString(), "-c", "import pymysql, cryptography");
    return Files.isExecutable(python) && Program.run("python", command, Map.of()).status() == 0;
  }

  private static AssertionError missing(String packages) {
    return new AssertionError("A client is missing. Run: sudo apt-get install " + packages);
  }
}
