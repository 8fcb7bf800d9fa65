AWSTemplateFormatVersion: "2010-09-09"
Description: The security group and roles that ray_cluster.yaml names. See docs/cluster.md.

Parameters:
  ClusterName:
    Type: String
    Default: lexray
    Description: The cluster_name of ray_cluster.yaml, which also begins its profiles' names.
  Vpc:
    Type: AWS::EC2::VPC::Id
    Description: A VPC whose subnets give public addresses, as the default one does.
  SshFrom:
    Type: String
    Description: Your own address, such as 203.0.113.7/32.
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/(1[6-9]|2\d|3[0-2])'
    ConstraintDescription: must be a range no wider than /16
  Bucket:
    Type: String
    AllowedPattern: "[a-z0-9.-]{3,63}"
    Description: The one bucket that the nodes may read.
  WritePrefix:
    Type: String
    Default: lexray
    AllowedPattern: "[^*?]*[^*?/]"
    Description: The one folder of it that they may write to. Put --out and --cache below it.

Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from one range, and everything between the nodes
      VpcId: { Ref: Vpc }
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: { Ref: SshFrom } }

  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: { Ref: Group }
      SourceSecurityGroupId: { Ref: Group }
      IpProtocol: "-1"

  Storage:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # On the whole bucket, or S3 would report a missing file as forbidden.
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource: { Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}" }
          - Effect: Allow
            Action: [s3:GetObject]
            Resource: { Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}/*" }
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: { Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}/${WritePrefix}/*" }

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns: [{ Ref: Storage }]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns: [{ Ref: Storage }]
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes]
                Resource: "*"
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource: { Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
                Condition:
                  StringEquals: { aws:RequestTag/ray-cluster-name: { Ref: ClusterName } }
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/${Group}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:image/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:key-pair/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource: { Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
                Condition:
                  StringEquals: { ec2:CreateAction: RunInstances }
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: { Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
                Condition:
                  StringEquals: { aws:ResourceTag/ray-cluster-name: { Ref: ClusterName } }
              - Effect: Allow
                Action: [iam:PassRole]
                Resource: { Fn::GetAtt: [WorkerRole, Arn] }
              # An account's first spot request makes this role.
              - Effect: Allow
                Action: [iam:CreateServiceLinkedRole]
                Resource: "*"
                Condition:
                  StringEquals: { iam:AWSServiceName: spot.amazonaws.com }
              # The public parameters that name the machine images.
              - Effect: Allow
                Action: [ssm:GetParameters]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}::parameter/aws/service/*

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: { Fn::Sub: "${ClusterName}-worker" }
      Roles: [{ Ref: WorkerRole }]

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: { Fn::Sub: "${ClusterName}-head" }
      Roles: [{ Ref: HeadRole }]

Outputs:
  SecurityGroup:
    Description: For SecurityGroupIds in ray_cluster.yaml.
    Value: { Ref: Group }
