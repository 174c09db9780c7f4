<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.quire</groupId>
    <artifactId>quire</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>counter</artifactId>

  <dependencies>
    <dependency>
      <groupId>io.quire</groupId>
      <artifactId>control-plane</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.vertx</groupId>
      <artifactId>vertx-redis-client</artifactId>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
      <version>1.9.3</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
