<?xml version="1.0" encoding="UTF-8"?>
<!-- The benchmark's peer. `cargo xtask bench` builds it, and sets `peer.build` to a folder under Cargo's target. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowtide</groupId>
  <artifactId>debezium-peer</artifactId>
  <version>0</version>

  <properties>
    <debezium.version>3.8.0.Final</debezium.version>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>${debezium.version}</version>
      <exclusions>
        <!-- Kafka's sample connectors, which the engine does not use. -->
        <exclusion>
          <groupId>org.apache.kafka</groupId>
          <artifactId>connect-file</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.20</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${peer.build}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <outputFile>${peer.build}/classpath</outputFile>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
