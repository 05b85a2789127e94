parts:
  - &text {type: string}
  - &texts {type: array, items: *text}
  - &bytes {type: string, format: byte}
  - &time {type: string, format: date-time}
  - &flag {type: boolean}
  - &number {type: integer}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &labels {type: object, additionalProperties: *text}
  - &issuerRef {type: object, required: [name], properties: {name: *text, kind: *text, group: *text}}
  - &secretKey {type: object, required: [name], properties: {name: *text, key: *text}}
  - &names {type: object, properties: {dnsDomains: *texts, ipRanges: *texts, emailAddresses: *texts, uriDomains: *texts}}
  - &usages
    type: array
    items:
      type: string
      enum: [signing, digital signature, content commitment, key encipherment, key agreement, data encipherment, cert sign,
        crl sign, encipher only, decipher only, any, server auth, client auth, code signing, email protection, s/mime,
        ipsec end system, ipsec tunnel, ipsec user, timestamping, ocsp signing, microsoft sgc, netscape sgc]
  - &conditions
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [type]
    items:
      type: object
      required: [type, status]
      properties:
        type: *text
        status: {type: string, enum: ["True", "False", Unknown]}
        reason: *text
        message: *text
        observedGeneration: *number
        lastTransitionTime: *time
  - &issuer {type: object, properties: {acme: *open, ca: *open, selfSigned: *open, vault: *open, venafi: *open}}
  - &issuerStatus {type: object, properties: {acme: *open, conditions: *conditions}}
kinds:
  Issuer: {scope: Namespaced, shortNames: [iss], spec: *issuer, status: *issuerStatus}
  ClusterIssuer: {scope: Cluster, shortNames: [ciss], spec: *issuer, status: *issuerStatus}
  Certificate:
    scope: Namespaced
    shortNames: [cert, certs]
    spec:
      type: object
      required: [issuerRef, secretName]
      properties:
        issuerRef: *issuerRef
        secretName: *text
        secretTemplate: {type: object, properties: {annotations: *labels, labels: *labels}}
        commonName: *text
        literalSubject: *text
        subject:
          type: object
          properties: {organizations: *texts, organizationalUnits: *texts, countries: *texts, provinces: *texts,
            localities: *texts, streetAddresses: *texts, postalCodes: *texts, serialNumber: *text}
        dnsNames: *texts
        ipAddresses: *texts
        uris: *texts
        emailAddresses: *texts
        otherNames: {type: array, items: {type: object, properties: {oid: *text, utf8Value: *text}}}
        nameConstraints: {type: object, properties: {critical: *flag, permitted: *names, excluded: *names}}
        duration: *text
        renewBefore: *text
        renewBeforePercentage: *number
        renewal: *open
        revisionHistoryLimit: *number
        isCA: *flag
        usages: *usages
        encodeUsagesInRequest: *flag
        signatureAlgorithm: *text
        keystores:
          type: object
          properties:
            jks: {type: object, required: [create], properties: {create: *flag, alias: *text, password: *text, passwordSecretRef: *secretKey}}
            pkcs12: {type: object, required: [create], properties: {create: *flag, profile: *text, password: *text, passwordSecretRef: *secretKey}}
        additionalOutputFormats:
          type: array
          items: {type: object, required: [type], properties: {type: {type: string, enum: [DER, CombinedPEM]}}}
        privateKey:
          type: object
          properties:
            algorithm: {type: string, enum: [RSA, ECDSA, Ed25519]}
            encoding: {type: string, enum: [PKCS1, PKCS8]}
            rotationPolicy: {type: string, enum: [Never, Always]}
            size: *number
    status:
      type: object
      properties:
        conditions: *conditions
        acme: *open
        notBefore: *time
        notAfter: *time
        renewalTime: *time
        lastFailureTime: *time
        failedIssuanceAttempts: *number
        nextPrivateKeySecretName: *text
        revision: *number
  CertificateRequest:
    scope: Namespaced
    shortNames: [cr, crs]
    spec:
      type: object
      required: [issuerRef, request]
      properties:
        issuerRef: *issuerRef
        request: *bytes
        duration: *text
        isCA: *flag
        usages: *usages
        username: *text
        uid: *text
        groups: *texts
        extra: {type: object, additionalProperties: *texts}
    status: {type: object, properties: {conditions: *conditions, ca: *bytes, certificate: *bytes, failureTime: *time}}
